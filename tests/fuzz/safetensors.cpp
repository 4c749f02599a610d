#include "tapegrad/io/safetensors.h"

#include <algorithm>

#include "fuzzer.h"

namespace tapegrad::fuzz {
namespace {

std::string with_length(std::string_view header) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)).append(header);
}

bool is_same_tensor(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() &&
         std::equal(a.bytes(), a.bytes() + a.nbytes(), b.bytes());
}

}  // namespace

/// The parts are a shard index, a header and data. The header's length is filled in, or few
/// mutations would get past it; without a header, the data is the whole file.
void safetensors(std::string_view input) {
  const std::string_view index = take_part(input);
  const std::string_view header = take_part(input);
  const std::string file = (header.empty() ? "" : with_length(header)).append(input);
  write(index.empty() ? "model.safetensors" : "a.safetensors", file);
  if (!index.empty()) {
    write("model.safetensors.index.json", index);
    write("b.safetensors",
          with_length(R"({"b":{"dtype":"I32","shape":[],"data_offsets":[0,4]}})") + "1234");
  }
  NamedTensors weights;
  if (!accepts([&] { weights = io::load_model_weights(folder()); })) return;

  io::save_safetensors(folder() / "again.safetensors", weights);
  const NamedTensors again = io::load_safetensors(folder() / "again.safetensors");
  check(again.size() == weights.size(), "no tensor is lost in a save");
  for (const auto& [name, tensor] : weights) {
    check(tensor.nbytes() <= 2 * std::ssize(file) + 4, "a tensor is in proportion to its file");
    check(is_same_tensor(again.at(name), tensor), "a tensor survives a save");
  }
}

}  // namespace tapegrad::fuzz
