#pragma once

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "habits.h"
#include "option_flags.h"

namespace bert_finetune {

/// `--config`: a JSON object of the command's flags, as Transformers' example scripts take.
class JsonConfig : public CLI::Config {
 public:
  /// Adds to `notes` for keys that have no effect.
  JsonConfig(const CLI::App& app, std::vector<std::string>& notes) : app_(app), notes_(notes) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    nlohmann::json json;
    try {
      json = parse_within_limits(input);
    } catch (const nlohmann::json::exception& error) {
      throw CLI::ConfigError(std::string("--config: ") + error.what());
    }
    if (!json.is_object()) throw CLI::ConfigError("--config: the file is not a JSON object");
    if (app_.get_subcommands().empty()) return {};
    const CLI::App& command = *app_.get_subcommands()[0];

    std::vector<CLI::ConfigItem> flags;
    for (const auto& [name, value] : json.items()) {
      const CLI::Option* option = command.get_option_no_throw("--" + name);
      if (option == nullptr) {
        notes_.push_back(excuse_flag(command, name, value == false || value.is_null()));
        continue;
      }
      const bool is_list = value.is_array() && option->get_items_expected_max() > 1;
      if (value.is_object()) throw CLI::ConfigError("--config: " + name + " cannot be an object");
      CLI::ConfigItem item{.parents = {command.get_name()}, .name = name};
      for (const auto& one : value)
        item.inputs.push_back(std::string(is_list ? 1 : 0, kWholeItem) +
                              (one.is_string() ? one.get<std::string>() : one.dump()));
      if (!item.inputs.empty()) flags.push_back(item);
    }
    return flags;
  }

  /// Only asked for by a program that writes config files, which this one does not.
  std::string to_config(const CLI::App* /*app*/, bool /*defaults*/, bool /*descriptions*/,
                        std::string /*prefix*/) const override {
    throw CLI::ConfigError("config files are not written");
  }

 private:
  static nlohmann::json parse_within_limits(std::istream& input) {
    constexpr std::streamsize kMaxBytes = 1 << 20;
    std::string text(kMaxBytes + 1, '\0');
    text.resize(input.read(text.data(), std::ssize(text)).gcount());
    if (std::ssize(text) > kMaxBytes)
      throw CLI::ConfigError("--config: the file is over the limit of 1 MiB");

    std::set<std::string> keys;
    using Event = nlohmann::json::parse_event_t;
    return nlohmann::json::parse(text, [&](int depth, Event event, const nlohmann::json& parsed) {
      if (depth > 2) throw CLI::ConfigError("--config: values are nested too deeply to be flags");
      if (depth == 1 && event == Event::key && !keys.insert(parsed.get<std::string>()).second) {
        throw CLI::ConfigError("--config: the key " + parsed.dump() + " appears twice");
      }
      return true;
    });
  }

  const CLI::App& app_;
  std::vector<std::string>& notes_;
};

}  // namespace bert_finetune
