#pragma once

// A struct of options describes itself in a table(). The program's flags, --help and --config,
// Python's keywords and their stubs, validation and resuming are all derived from those tables.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace tapegrad {

/// Values by key. The keys are stored in checkpoints, so renaming one takes a migration.
using Settings = std::map<std::string, std::string>;

struct Range {
  double low = 0;
  double high = 1e9;
  bool excludes_low = false;
  bool excludes_high = false;
};
constexpr Range kNonNegative;
constexpr Range kPositive{.excludes_low = true};
constexpr double kMaxFloat = 1e38;

using Choices = std::vector<std::string_view>;
constexpr std::monostate kAnyValue;

/// What happens if a run is resumed with another value of an option.
enum class OnResume { kAccept, kReport, kRefuse };

struct Option {
  template <class... Types>
  using PointerTo =
      std::variant<Types*..., std::optional<Types>*..., uint64_t*, std::vector<std::string>*>;

  std::string_view name;
  /// The member that holds the value. Its initial value is the default.
  PointerTo<bool, int64_t, double, std::string, std::filesystem::path> field;
  std::string_view help;
  std::variant<std::monostate, Range, Choices> allowed;
  OnResume on_resume = OnResume::kAccept;
  /// A second flag with the same meaning.
  std::string_view alias;
  /// The heading in --help.
  std::string_view section;

  /// The current value, or "none".
  std::string value() const;
};

using OptionTable = std::vector<Option>;

/// Puts `options` under a heading.
OptionTable section(std::string_view title, OptionTable options);
OptionTable operator+(OptionTable first, const OptionTable& second);

/// Throws a ValueError that names the first option whose value is not allowed.
void validate(const OptionTable& options);

/// The values of the options that have this rule.
Settings settings_of(const OptionTable& options, OnResume rule);

/// What a checkpoint records of a struct of options.
struct RecordedOptions {
  Settings fixed;
  Settings reported;
  /// A checkpoint from before an option existed counts as having its default.
  Settings defaults;

  template <class Options>
  static RecordedOptions of(Options options) {
    Options unset;
    Settings defaults = settings_of(unset.table(), OnResume::kRefuse);
    defaults.merge(settings_of(unset.table(), OnResume::kReport));
    return {settings_of(options.table(), OnResume::kRefuse),
            settings_of(options.table(), OnResume::kReport), defaults};
  }
};

}  // namespace tapegrad
