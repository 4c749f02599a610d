#include "cuda/switches.h"

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <ranges>
#include <sstream>

#include "tapegrad/core/require.h"

namespace tapegrad::kernels::cuda {
namespace {

Switches parse(const char* list) {
  const std::map<std::string, bool Switches::*> names{
      {"no_cudnn", &Switches::no_cudnn},
      {"padded_attention", &Switches::padded_attention},
      {"exact_slots", &Switches::exact_slots},
      {"rounded_slots", &Switches::rounded_slots},
      {"zeroed_attention", &Switches::zeroed_attention},
      {"bias_gradient_epilogue", &Switches::bias_gradient_epilogue},
      {"exact_tokens", &Switches::exact_tokens},
      {"separate_uploads", &Switches::separate_uploads},
      {"separate_blocks", &Switches::separate_blocks}};
  Switches chosen;
  std::istringstream words(list == nullptr ? "" : list);
  for (std::string word; std::getline(words, word, ',');) {
    require(names.contains(word), "TAPEGRAD_CUDA_SWITCHES has \"{}\", which is not one of {}", word,
            fmt::join(names | std::views::keys, ", "));
    chosen.*names.at(word) = true;
  }
  require(!chosen.exact_slots || !chosen.rounded_slots,
          "TAPEGRAD_CUDA_SWITCHES cannot have both exact_slots and rounded_slots");
  return chosen;
}

}  // namespace

const Switches& switches() {
  static const Switches chosen = parse(std::getenv("TAPEGRAD_CUDA_SWITCHES"));
  return chosen;
}

}  // namespace tapegrad::kernels::cuda
