#include "hub/partial_blob.h"

#include <algorithm>
#include <memory>

#include "hub/cache.h"
#include "owner.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/files.h"
#include "temporary.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

/// huggingface_hub writes `ETAG.RANDOM.incomplete`, and older versions `ETAG.incomplete`. Ours
/// equal neither, but share the ending, by which `hf cache prune` knows what to clear away.
std::string partial_prefix(const fs::path& blob) { return blob.filename().string() + ".tapegrad-"; }

/// The hub's ETag is the SHA-256 of a large file and git's SHA-1 of a small one. A mirror's may be
/// neither, and then only the size can be checked.
std::optional<Digest> start_digest(const RemoteFile& remote) {
  if (is_hash(remote.etag, 64)) return Digest(Digest::Algorithm::kSha256);
  if (!is_hash(remote.etag, 40)) return std::nullopt;
  Digest digest(Digest::Algorithm::kSha1);
  digest.add(fmt::format("blob {}{}", remote.size, '\0'));
  return digest;
}

/// Removes the abandoned partial files of `blob`. Returns the longest of all, which stays readable.
std::unique_ptr<File> remove_abandoned_partials(const fs::path& blob) {
  std::unique_ptr<File> longest;
  int64_t longest_size = 0;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(blob.parent_path(), ignored)) {
    if (!entry.path().filename().native().starts_with(partial_prefix(blob))) continue;
    try {
      auto file = std::make_unique<File>(entry.path(), O_RDWR);
      if (is_abandoned(*file)) fs::remove(entry.path(), ignored);
      if (const int64_t size = file->size(); size > longest_size) {
        longest = std::move(file);
        longest_size = size;
      }
    } catch (const IoError&) {
      continue;  // It was committed meanwhile, or is another user's.
    }
  }
  return longest;
}

void read_in_pieces(const File& file, int64_t size,
                    const std::function<void(std::string_view)>& take) {
  constexpr int64_t kPiece = 1 << 20;
  for (int64_t offset = 0; offset < size; offset += kPiece) {
    take(file.read(offset, std::min(kPiece, size - offset)));
  }
}

}  // namespace

PartialBlob::PartialBlob(const RemoteFile& remote, fs::path blob)
    : remote_(remote), blob_(std::move(blob)) {
  create_folder(blob_.parent_path());
  const std::unique_ptr<File> earlier = remove_abandoned_partials(blob_);
  start_over();
  if (!earlier || !digest_) return;
  read_in_pieces(*earlier, std::min(earlier->size(), remote.size),
                 [&](std::string_view bytes) { append(bytes); });
}

PartialBlob::~PartialBlob() {
  if (size_ == 0 || !digest_) discard();
}

void PartialBlob::append(std::string_view bytes) {
  require<TransientError>(std::ssize(bytes) <= remote_.size - size_,
                          "{} is longer than its {} bytes", remote_.name, remote_.size);
  try {
    file_->write(size_, bytes);
  } catch (const IoError&) {
    discard();  // A full disk needs the room more than the next attempt needs the bytes.
    throw;
  }
  size_ += std::ssize(bytes);
  if (digest_) digest_->add(bytes);
}

void PartialBlob::start_over() {
  if (file_) discard();
  path_ = blob_.parent_path() / (partial_prefix(blob_) + new_owner_tag() + ".incomplete");
  file_.emplace(path_, O_RDWR | O_CREAT | O_EXCL, blob_);
  file_->try_lock();
  digest_ = start_digest(remote_);
  size_ = 0;
}

void PartialBlob::commit() {
  if (digest_ && digest_->finish() != remote_.etag) {
    start_over();
    fail<TransientError>("{} does not match its hash", remote_.name);
  }
  file_->sync();
  std::error_code error;
  fs::rename(path_, blob_, error);
  if (error == std::errc::no_such_file_or_directory) {
    AtomicFile copy(blob_);
    read_in_pieces(*file_, size_, [&](std::string_view bytes) { copy.write(bytes); });
    copy.commit();
  } else if (error) {
    fail_on(blob_, "replace", error);
  }
  sync_to_disk(blob_.parent_path());
  remove_abandoned_partials(blob_);
}

void PartialBlob::discard() const {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

}  // namespace tapegrad::io
