#include "fuzzer.h"
#include "tapegrad/io/digest.h"
#include "tensors/checkpoint_seal.h"

namespace tapegrad::fuzz {
namespace {

bool is_sealed(std::string_view file) {
  return accepts([&] { io::verify_seal(io::File(write("checkpoint.h5", file))); });
}

std::string sealed(std::string_view content) {
  io::Digest digest(io::Digest::Algorithm::kSha256);
  digest.add(content);
  return io::make_seal(digest.finish()).append(content);
}

}  // namespace

/// The input is a checkpoint, and then the content of one. HDF5, behind the seal, is not ours.
void checkpoint(std::string_view input) {
  if (is_sealed(input)) {
    check(input == sealed(input.substr(io::kSealBytes)), "a content has only one seal");
  }

  std::string file = sealed(input);
  check(is_sealed(file), "a sealed file is accepted");
  const size_t bit = std::hash<std::string_view>()(input) % (8 * file.size());
  check(!is_sealed(file.substr(0, bit / 8)), "a file that is cut short is refused");
  file[bit / 8] = static_cast<char>(file[bit / 8] ^ (1 << bit % 8));
  check(!is_sealed(file), "a flipped bit is noticed");
}

}  // namespace tapegrad::fuzz
