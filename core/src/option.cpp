#include "tapegrad/core/option.h"

#include <fmt/format.h>

#include <algorithm>

#include "tapegrad/core/require.h"

namespace tapegrad {
namespace {

const char* option_prefix = "";

std::string text_of(const auto& value) { return fmt::format("{}", value); }
std::string text_of(const std::vector<std::string>& list) {
  return fmt::to_string(fmt::join(list, ","));
}
template <class T>
std::string text_of(const std::optional<T>& value) {
  return value ? text_of(*value) : "none";
}

template <class T>
void check_value(const Option& option, const T& value) {
  const OptionName name{option.name};
  if constexpr (requires { value.has_value(); }) {
    if (value) check_value(option, *value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    const auto* range = std::get_if<Range>(&option.allowed);
    if (range == nullptr) return;
    const auto x = static_cast<double>(value);
    require(range->excludes_low ? x > range->low : x >= range->low, "{} is {}, but must be {} {}",
            name, value, range->excludes_low ? "above" : "at least", range->low);
    require(range->excludes_high ? x < range->high : x <= range->high,
            "{} is {}, but must be {} {}", name, value, range->excludes_high ? "below" : "at most",
            range->high);
  } else if constexpr (std::is_same_v<T, std::string>) {
    const auto* choices = std::get_if<Choices>(&option.allowed);
    if (choices == nullptr || std::ranges::count(*choices, value) > 0) return;
    fail("{} is {:?}, but must be {} or {}", name, value,
         fmt::join(choices->begin(), choices->end() - 1, ", "), choices->back());
  }
}

}  // namespace

std::string to_string(OptionName option) { return option_prefix + std::string(option.name); }

void spell_options_as_flags() { option_prefix = "--"; }

std::string Option::value() const {
  return std::visit([](const auto* member) { return text_of(*member); }, field);
}

OptionTable section(std::string_view title, OptionTable options) {
  for (Option& option : options) option.section = title;
  return options;
}

OptionTable operator+(OptionTable first, const OptionTable& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void validate(const OptionTable& options) {
  for (const Option& option : options) {
    std::visit([&](const auto* member) { check_value(option, *member); }, option.field);
  }
}

Settings settings_of(const OptionTable& options, OnResume rule) {
  Settings settings;
  for (const Option& option : options) {
    if (option.on_resume == rule) settings.emplace(option.name, option.value());
  }
  return settings;
}

}  // namespace tapegrad
