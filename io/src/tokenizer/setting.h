#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace tapegrad::io {

/// A value in one of a tokenizer's JSON files. It knows where it is, so that an error can say
/// `tokenizer.json: normalizer.type is "NFKC"`. A null counts as absent, and so does every member
/// of what is absent.
class Setting {
 public:
  /// The root of a file that does not exist.
  explicit Setting(const std::filesystem::path& file);
  Setting(const std::filesystem::path& file, std::string_view content);

  /// Whether it is present.
  explicit operator bool() const { return value_ != nullptr; }
  bool is_object() const;
  /// Whether it has this member, be it only as a null.
  bool mentions(const std::string& key) const;

  Setting operator[](const std::string& key) const;
  Setting element(size_t position) const;
  /// Visits the members of an object by key, or the elements of an array in order.
  void for_each(const std::function<void(const std::string& key, const Setting&)>& visit) const;

  // Each of these throws if the value is of another type.

  std::string text() const;
  double number() const;
  /// An id or a count: a whole number that is small enough to size a table with.
  int32_t index() const;
  std::optional<bool> optional_flag() const;
  bool flag_or(bool fallback) const { return optional_flag().value_or(fallback); }

  void require_one_of(std::initializer_list<std::string_view> implemented) const;
  /// For a flag whose other value is not implemented.
  void require_default(bool implemented) const;
  /// Throws that this value is not implemented.
  [[noreturn]] void refuse(std::string_view instead = {}) const;
  [[noreturn]] void fail_expecting(std::string_view expected) const;

 private:
  struct Document;

  Setting child(const std::string& key, const nlohmann::json* value) const;
  std::string describe() const;

  std::shared_ptr<const Document> document_;
  const nlohmann::json* value_ = nullptr;
  std::string name_;
};

}  // namespace tapegrad::io
