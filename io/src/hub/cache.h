#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tapegrad::io {

/// Whether `text` is `digits` lower-case hexadecimal digits.
bool is_hash(std::string_view text, size_t digits);

inline bool is_commit(std::string_view text) { return is_hash(text, 40); }

/// Whether `name` is safe as one part of a path: letters, digits and `-_.`, with no dot in front.
bool is_plain_name(std::string_view name);

/// One model's folder in huggingface_hub's cache. Every change is a single atomic step that any
/// other process would make alike, so no lock is needed.
class ModelCache {
 public:
  ModelCache(const std::filesystem::path& root, std::string model);

  /// The commit that `revision` stood for when it was last fetched.
  std::optional<std::string> commit_of(const std::string& revision) const;
  void record_commit(const std::string& revision, const std::string& commit) const;

  std::filesystem::path blob(const std::string& etag) const { return folder_ / "blobs" / etag; }
  std::filesystem::path snapshot(const std::string& commit) const {
    return folder_ / "snapshots" / commit;
  }
  /// Makes a blob appear in a snapshot. Where there are no symbolic links, one that `is_new` is
  /// moved there and any other is copied.
  void link(const std::string& commit, const std::string& file, const std::string& etag,
            bool is_new) const;

  /// The hub has said so, and need not be asked again.
  bool is_known_absent(const std::string& commit, const std::string& file) const;
  /// For a file that the snapshot lacks, when there is no asking: false if it may just never have
  /// been fetched.
  bool is_presumed_absent(const std::string& commit, const std::string& file) const;
  void record_absent(const std::string& commit, const std::string& file, bool is_certain) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace tapegrad::io
