#include "tapegrad/io/json.h"

#include <unordered_set>

#include "json_syntax.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/files.h"

namespace tapegrad::io {
namespace {

/// Finds what the parser lets through: a repeated key, of which it would keep one silently, and
/// nesting deep enough to overflow the stack when the value is copied or printed.
class Checker final : public SortedJson::json_sax_t {
 public:
  Checker(std::string_view text, const std::filesystem::path& source)
      : text_(text), source_(source) {}

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }

  bool start_object(size_t) override { return enter(); }
  bool end_object() override { return leave(); }
  bool start_array(size_t) override { return enter(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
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
  bool enter() {
    require(keys_.size() < kDeepestJson, "{}: JSON is nested more than {} levels deep", source_,
            kDeepestJson);
    keys_.emplace_back();
    return true;
  }

  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::string_view text_;
  const std::filesystem::path& source_;
  std::vector<std::unordered_set<std::string>> keys_;
};

}  // namespace

template <class Value>
Value parse_json(std::string_view text, const std::filesystem::path& source) {
  // The parser would take a NUL for the end, and drop whatever follows.
  require(text.find('\0') == std::string_view::npos, "{}: not valid JSON: it holds a NUL byte",
          source);
  Checker checker(text, source);
  SortedJson::sax_parse(text, &checker);
  return Value::parse(text);
}

template Json parse_json(std::string_view, const std::filesystem::path&);
template SortedJson parse_json(std::string_view, const std::filesystem::path&);

Json read_json(const std::filesystem::path& path) {
  return parse_json<Json>(read_file(path), path);
}

}  // namespace tapegrad::io
