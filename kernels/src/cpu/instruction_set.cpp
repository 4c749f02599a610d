#include "tapegrad/kernels/instruction_set.h"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "tapegrad/core/require.h"

namespace tapegrad {
namespace {

struct InstructionSet {
  std::string_view name;
  int64_t highway;
};

constexpr std::array<InstructionSet, 4> kInstructionSets{{
    {"avx512", HWY_AVX3},
    {"avx2", HWY_AVX2},
    {"sse4", HWY_SSE4},
    {"neon", HWY_NEON},
}};

std::string choose_instruction_set() {
  const std::vector<std::string> supported = supported_instruction_sets();
  const char* wanted = std::getenv("TAPEGRAD_ISA");
  if (wanted == nullptr || *wanted == '\0' || wanted == supported.front()) return supported.front();

  require(std::ranges::count(supported, wanted) > 0, "TAPEGRAD_ISA is \"{}\", but this CPU has: {}",
          wanted, fmt::join(supported, ", "));
  const auto* set = std::ranges::find(kInstructionSets, wanted, &InstructionSet::name);
  hwy::DisableTargets(set->highway - 1);  // Better targets have lower bits.
  return wanted;
}

}  // namespace

std::vector<std::string> supported_instruction_sets() {
  static const int64_t targets = (hwy::SupportedTargets() & HWY_TARGETS) | HWY_STATIC_TARGET;
  std::vector<std::string> names;
  for (const InstructionSet& set : kInstructionSets) {
    if ((targets & set.highway) != 0) names.emplace_back(set.name);
  }
  return names;
}

const std::string& instruction_set() {
  static const std::string chosen = choose_instruction_set();
  return chosen;
}

}  // namespace tapegrad
