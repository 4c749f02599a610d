#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "tapegrad/core/option.h"

namespace bert_finetune {

/// An unset shell variable gives an empty name, which CLI11 would take for no file.
inline std::string not_empty(const std::string& name) {
  return name.empty() ? "the name is empty" : "";
}

/// Starts an item of a list in a --config file. No argument can hold it.
constexpr char kWholeItem = '\0';

/// An argument is split at its commas.
inline std::vector<std::string> list_items(const std::string& item) {
  if (item.starts_with(kWholeItem)) return {item.substr(1)};
  return CLI::detail::split(item, ',');
}

template <class T>
CLI::Option* add_flag(CLI::App& app, const std::string& names, T& value, const std::string& help) {
  if constexpr (std::is_same_v<T, bool>) {
    return app.add_flag(names, value, help);
  } else if constexpr (std::is_same_v<T, std::optional<bool>>) {
    return app.add_flag_function(
        names, [&value](int64_t count) { value = count > 0; }, help);
  } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    const auto set = [&value](const std::vector<std::string>& items) {
      for (const std::string& item : items)
        std::ranges::move(list_items(item), std::back_inserter(value));
    };
    return app.add_option_function<std::vector<std::string>>(names, set, help);
  } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
    return app.add_option(names, value, help)->check(not_empty)->default_str("");
  } else if constexpr (std::is_same_v<T, std::optional<std::filesystem::path>>) {
    // The flag alone gives the empty path. A config file says true or false.
    const auto set = [&value](const std::string& file) {
      if (file != "false") value = file == "true" ? "" : file;
    };
    return app.add_option_function<std::string>(names, set, help)
        ->expected(0, 1)
        ->type_name("[FILE]");
  } else {
    return app.add_option(names, value, help);
  }
}

inline void add_flags(CLI::App& app, const tapegrad::OptionTable& options) {
  for (const tapegrad::Option& option : options) {
    const std::string names =
        fmt::format("--{}{}{}", option.name, option.alias.empty() ? "" : ",--", option.alias);
    std::string help(option.help);
    if (const auto* choices = std::get_if<tapegrad::Choices>(&option.allowed))
      help += fmt::format(": {}", fmt::join(*choices, ", "));
    std::visit([&](auto* field) { return add_flag(app, names, *field, help); }, option.field)
        ->group(std::string(option.section));
  }
}

}  // namespace bert_finetune
