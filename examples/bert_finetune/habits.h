#pragma once

// What people type who are used to Transformers' scripts.

#include <CLI/CLI.hpp>
#include <span>

namespace bert_finetune {

/// See train::excuse_unknown_option.
std::string excuse_flag(const CLI::App& command, const std::string& name, bool is_off);

/// The arguments as `app` can parse them. A True or False is joined to the switch before it. A flag
/// that has no effect is left out, with its values, and gets one of the `notes`.
std::vector<std::string> adapt_arguments(const CLI::App& app, std::span<char* const> arguments,
                                         std::vector<std::string>& notes);

}  // namespace bert_finetune
