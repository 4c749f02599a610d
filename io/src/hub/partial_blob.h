#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "file.h"
#include "hub/remote_model.h"
#include "tapegrad/io/digest.h"

namespace tapegrad::io {

/// A download under way, in a file beside its blob that a later process can carry on from.
///
/// Some file systems grant every lock, so nothing here rests on one. Each file has one writer for
/// good: a successor copies it, and hashes what it copies. A lock only tells that a file is still
/// in use, and a writer whose file is removed all the same finishes through its descriptor.
class PartialBlob {
 public:
  /// Starts with the bytes of the longest other download, if there is a hash to check them by.
  PartialBlob(const RemoteFile& remote, std::filesystem::path blob);
  ~PartialBlob();
  PartialBlob(const PartialBlob&) = delete;
  PartialBlob& operator=(const PartialBlob&) = delete;

  int64_t size() const { return size_; }
  void append(std::string_view bytes);
  void start_over();

  /// Makes the blob appear. If the hash is wrong, starts over and throws TransientError.
  void commit();

 private:
  void discard() const;

  const RemoteFile& remote_;
  std::filesystem::path blob_;
  std::filesystem::path path_;
  std::optional<File> file_;
  std::optional<Digest> digest_;
  int64_t size_ = 0;
};

}  // namespace tapegrad::io
