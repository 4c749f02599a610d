#include "tapegrad/io/json.h"

#include <unordered_set>

#include "file.h"
#include "json_syntax.h"
#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

/// A value of two bytes takes up to a hundred once parsed, so the size alone is no bound on memory.
struct JsonLimits {
  size_t keys;
  size_t values;
};

constexpr JsonLimits kOrderedLimits{.keys = 25'000, .values = 100'000};
constexpr JsonLimits kSortedLimits{.keys = 1'000'000, .values = 4'000'000};

void require_parsable_size(size_t bytes, const std::filesystem::path& source) {
  require(bytes <= kMaxJsonBytes, "{} has {} bytes, more than the limit of {} MiB", source, bytes,
          kMaxJsonBytes >> 20);
}

/// Finds what the parser lets through: a repeated key, of which it would keep one silently, nesting
/// deep enough to overflow the stack when the value is copied or printed, and sheer numbers.
class Checker final : public SortedJson::json_sax_t {
 public:
  Checker(std::string_view text, const std::filesystem::path& source, JsonLimits limits)
      : text_(text), source_(source), limits_(limits) {}

  bool null() override { return count_value(); }
  bool boolean(bool) override { return count_value(); }
  bool number_integer(number_integer_t) override { return count_value(); }
  bool number_unsigned(number_unsigned_t) override { return count_value(); }
  bool number_float(number_float_t, const string_t&) override { return count_value(); }
  bool string(string_t&) override { return count_value(); }
  bool binary(binary_t&) override { return count_value(); }

  bool start_object(size_t) override { return enter(); }
  bool end_object() override { return leave(); }
  bool start_array(size_t) override { return enter(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    require(++key_count_ <= limits_.keys, "{} has more keys than the limit of {}", source_,
            limits_.keys);
    require(keys_.back().insert(name).second, "{}: the key \"{}\" appears twice", source_, name);
    return true;
  }

  bool parse_error(size_t position, const std::string&,
                   const SortedJson::exception& error) override {
    const std::string_view before = text_.substr(0, position - 1);
    fail("{}:{}: not valid JSON: {}", source_, 1 + std::count(before.begin(), before.end(), '\n'),
         json_syntax_fault(error.what()));
  }

 private:
  bool count_value() {
    require(++value_count_ <= limits_.values, "{} has more values than the limit of {}", source_,
            limits_.values);
    return true;
  }

  bool enter() {
    require(keys_.size() < kDeepestJson, "{}: JSON is nested more than {} levels deep", source_,
            kDeepestJson);
    keys_.emplace_back();
    return count_value();
  }

  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::string_view text_;
  const std::filesystem::path& source_;
  JsonLimits limits_;
  size_t key_count_ = 0;
  size_t value_count_ = 0;
  std::vector<std::unordered_set<std::string>> keys_;
};

}  // namespace

template <class Value>
Value parse_json(std::string_view text, const std::filesystem::path& source) {
  require_parsable_size(text.size(), source);
  // The parser would take a NUL for the end, and drop whatever follows.
  require(text.find('\0') == std::string_view::npos, "{}: not valid JSON: it holds a NUL byte",
          source);
  Checker checker(text, source, std::is_same_v<Value, Json> ? kOrderedLimits : kSortedLimits);
  SortedJson::sax_parse(text, &checker);
  return Value::parse(text);
}

template Json parse_json(std::string_view, const std::filesystem::path&);
template SortedJson parse_json(std::string_view, const std::filesystem::path&);

std::string read_json_text(const std::filesystem::path& path) {
  const File file(path);
  const int64_t size = file.size();
  require_parsable_size(size, path);
  return file.read(0, size);
}

Json read_json(const std::filesystem::path& path) {
  return parse_json<Json>(read_json_text(path), path);
}

}  // namespace tapegrad::io
