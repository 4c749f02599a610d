#include "tensors/checkpoint_seal.h"

#include <charconv>

#include "tapegrad/core/require.h"
#include "tapegrad/io/checkpoint_file.h"
#include "tapegrad/io/digest.h"

namespace tapegrad::io {
namespace {

constexpr std::string_view kOpening = "tapegrad checkpoint\nversion ";
constexpr int kVersion = 1;

}  // namespace

std::string make_seal(std::string_view sha256) {
  std::string seal = fmt::format("{}{}\nsha256 {}\n", kOpening, kVersion, sha256);
  seal.resize(kSealBytes, '\0');
  return seal;
}

bool is_checkpoint_file(const std::filesystem::path& path) {
  if (!is_regular_file(path)) return false;
  const File file(path);
  return file.read(0, std::min(file.size(), kSealBytes)).starts_with(kOpening);
}

void verify_seal(const File& file) {
  const int64_t size = file.size();
  const std::string seal = file.read(0, std::min(size, kSealBytes));
  require<DamagedCheckpointError>(seal.starts_with(kOpening),
                                  "{} is not a tapegrad checkpoint, or its start is damaged",
                                  file.path());

  int version = 0;
  std::from_chars(seal.data() + kOpening.size(), seal.data() + seal.size(), version);
  require(version <= kVersion,
          "{} has format version {} and this release reads up to {}; upgrade tapegrad", file.path(),
          version, kVersion);

  constexpr int64_t kBlockBytes = 1 << 18;
  Digest digest(Digest::Algorithm::kSha256);
  for (int64_t offset = kSealBytes; offset < size; offset += kBlockBytes) {
    digest.add(file.read(offset, std::min(kBlockBytes, size - offset)));
  }
  require<DamagedCheckpointError>(seal == make_seal(digest.finish()),
                                  "{} is damaged or cut short: it does not match its digest",
                                  file.path());
}

}  // namespace tapegrad::io
