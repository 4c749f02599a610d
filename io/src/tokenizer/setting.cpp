#include "tokenizer/setting.h"

#include <fmt/format.h>

#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {

struct Setting::Document {
  Document(std::filesystem::path path, std::string_view content)
      : file(std::move(path)), root(parse_json<SortedJson>(content, file)) {}

  std::filesystem::path file;
  SortedJson root;
};

Setting::Setting(const std::filesystem::path& file)
    : document_(std::make_shared<Document>(file, "null")) {}

Setting::Setting(const std::filesystem::path& file, std::string_view content)
    : document_(std::make_shared<Document>(file, content)), value_(&document_->root) {
  require(is_object(), "{} must hold a JSON object", file);
}

bool Setting::is_object() const { return *this && value_->is_object(); }

bool Setting::mentions(const std::string& key) const { return *this && value_->contains(key); }

Setting Setting::operator[](const std::string& key) const {
  if (*this && !is_object()) fail_expecting("an object");
  return child(key, mentions(key) ? &value_->at(key) : nullptr);
}

Setting Setting::element(size_t position) const {
  const bool exists = *this && value_->is_array() && position < value_->size();
  return child(std::to_string(position), exists ? &value_->at(position) : nullptr);
}

void Setting::for_each(const std::function<void(const std::string&, const Setting&)>& visit) const {
  if (!*this) return;
  if (!value_->is_structured()) fail_expecting("a list or an object");
  for (const auto& [key, value] : value_->items()) visit(key, child(key, &value));
}

std::string Setting::text() const {
  if (!*this || !value_->is_string()) fail_expecting("a string");
  return value_->get<std::string>();
}

double Setting::number() const {
  if (!*this || !value_->is_number()) fail_expecting("a number");
  return value_->get<double>();
}

int32_t Setting::index() const {
  constexpr double kLargest = 10'000'000;
  const double value = number();
  if (value < 0 || value > kLargest || value != std::floor(value)) {
    fail_expecting(fmt::format("a whole number from 0 to {}", kLargest));
  }
  return static_cast<int32_t>(value);
}

std::optional<bool> Setting::optional_flag() const {
  if (!*this) return std::nullopt;
  if (!value_->is_boolean()) fail_expecting("true or false");
  return value_->get<bool>();
}

void Setting::require_one_of(std::initializer_list<std::string_view> implemented) const {
  if (*this && std::ranges::count(implemented, text()) > 0) return;
  refuse(fmt::format("{}", fmt::join(implemented, ", ")));
}

void Setting::require_default(bool implemented) const {
  if (flag_or(implemented) != implemented) refuse(implemented ? "true" : "false");
}

void Setting::refuse(std::string_view instead) const {
  fail("{}, which is not implemented{}{}", describe(),
       instead.empty() ? "" : "; supported: ", instead);
}

void Setting::fail_expecting(std::string_view expected) const {
  fail("{}, but must be {}", describe(), expected);
}

Setting Setting::child(const std::string& key, const SortedJson* value) const {
  Setting result = *this;
  result.value_ = value == nullptr || value->is_null() ? nullptr : value;
  result.name_ += name_.empty() ? key : '.' + key;
  return result;
}

std::string Setting::describe() const {
  std::string value = "absent";
  if (*this)
    value = value_->is_structured() ? fmt::format("an {}", value_->type_name()) : value_->dump();
  constexpr int64_t kLongestShown = 60;
  if (const size_t cut = byte_offset(value, kLongestShown); cut < value.size())
    value.replace(cut, std::string::npos, "...");
  return fmt::format("{}: {} is {}", document_->file, name_, value);
}

}  // namespace tapegrad::io
