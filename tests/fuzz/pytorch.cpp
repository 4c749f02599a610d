#include "fuzzer.h"
#include "tapegrad/io/safetensors.h"

namespace tapegrad::fuzz {

/// The input is a pytorch_model.bin. Most mutations that count are of the legacy format, whose
/// pickles have no checksum.
void pytorch(std::string_view input) {
  write("pytorch_model.bin", input);
  NamedTensors weights;
  if (!accepts([&] { weights = io::load_model_weights(folder()); })) return;
  for (const auto& [name, tensor] : weights) {
    check(tensor.nbytes() <= std::ssize(input), "a tensor is no larger than its file");
    check(std::ssize(tensor.to_vector<double>()) == tensor.numel(), "every element can be read");
  }
}

}  // namespace tapegrad::fuzz
