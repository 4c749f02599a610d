#pragma once

#include <optional>
#include <vector>

#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"
#include "tapegrad/models/head.h"

namespace tapegrad::models {

constexpr int64_t kLargestSize = int64_t{1} << 24;
constexpr int64_t kMaxLayers = 1024;

/// Takes keys out of one of Transformers' configs one by one, checking each. Null counts as absent.
class ConfigReader {
 public:
  ConfigReader(const std::string& text, std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  const io::Json& rest() const { return json_; }
  /// The rest as text, without what would be stale once the model is saved again.
  std::string keys_to_keep() const;

  void add_defaults(const char* object);
  /// Each key of `implemented` must be absent, or have the value that it has there.
  void refuse_unless(const io::Json& implemented) const;

  io::Json take(const std::string& key);
  std::optional<double> fraction(const std::string& key);
  Activation activation(const std::string& key);
  bool flag(const std::string& key, bool otherwise);
  int64_t size(const std::string& key, int64_t otherwise, int64_t low = 1,
               int64_t high = kLargestSize);

  // These check a `value`, and name `key` if it is wrong.

  void check(bool valid, std::string_view key, const io::Json& value,
             std::string_view wanted) const;
  std::optional<int64_t> integer(std::string_view key, const io::Json& value, int64_t low,
                                 int64_t high) const;
  std::optional<double> number(std::string_view key, const io::Json& value, double low) const;
  std::string text(std::string_view key, const io::Json& value,
                   const std::string& otherwise = "") const;
  std::vector<std::string> texts(std::string_view key, const io::Json& values) const;

 private:
  std::filesystem::path path_;
  io::Json json_;
};

}  // namespace tapegrad::models
