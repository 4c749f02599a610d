#include "habits.h"

#include "tapegrad/train/unknown_options.h"

namespace bert_finetune {
namespace {

std::optional<bool> truth_of(const std::string& argument) {
  const std::string word = CLI::detail::to_lower(argument);
  if (word == "true" || word == "yes") return true;
  if (word == "false" || word == "no") return false;
  return std::nullopt;
}

}  // namespace

std::string excuse_flag(const CLI::App& command, const std::string& name, bool is_off) {
  std::vector<std::string> known;
  for (const CLI::Option* option : command.get_options())
    std::ranges::copy(option->get_lnames(), std::back_inserter(known));
  return tapegrad::train::excuse_unknown_option(name, is_off, known);
}

std::vector<std::string> adapt_arguments(const CLI::App& app, std::span<char* const> arguments,
                                         std::vector<std::string>& notes) {
  std::vector<std::string> adapted;
  const CLI::App* command = nullptr;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string argument = adapted.emplace_back(arguments[i]);
    if (command == nullptr) {
      const auto named =
          app.get_subcommands([&](const CLI::App* sub) { return sub->get_name() == argument; });
      if (!named.empty()) command = named[0];
    }
    if (command == nullptr || !argument.starts_with("--") || argument == "--") continue;

    const std::string flag = argument.substr(0, argument.find('='));
    const bool value_follows = flag == argument && i + 1 < arguments.size();
    const std::optional<bool> truth =
        truth_of(value_follows ? arguments[i + 1]
                               : argument.substr(std::min(flag.size() + 1, argument.size())));
    const CLI::Option* option = command->get_option_no_throw(flag);
    if (option == nullptr) option = app.get_option_no_throw(flag);
    if (option == nullptr) {
      notes.push_back(excuse_flag(*command, flag.substr(2), truth == false));
      adapted.pop_back();
      while (i + 1 < arguments.size() && !std::string_view(arguments[i + 1]).starts_with("--")) ++i;
    } else if (value_follows && option->get_expected_min() == 0 && truth) {
      adapted.back() += *truth ? "=true" : "=false";
      ++i;
    } else if (value_follows && option->get_expected_min() > 0) {
      adapted.emplace_back(arguments[++i]);
    }
  }
  return adapted;
}

}  // namespace bert_finetune
