#include "tapegrad/kernels/instruction_set.h"

#include <fmt/format.h>
#include <hwy/targets.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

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

bool cpu_has_vnni([[maybe_unused]] std::string_view set) {
#ifdef __x86_64__
  // CPUID leaf 7: ECX bit 11 of its subleaf 0, and EAX bit 4 of its subleaf 1.
  std::array<unsigned, 4> registers{};
  auto& [eax, ebx, ecx, edx] = registers;
  __get_cpuid_count(7, set == "avx512" ? 0 : 1, &eax, &ebx, &ecx, &edx);
  return (set == "avx512" && (ecx >> 11 & 1) != 0) || (set == "avx2" && (eax >> 4 & 1) != 0);
#else
  return false;
#endif
}

Vnni choose_vnni() {
  const char* variable = std::getenv("TAPEGRAD_VNNI");
  const std::string_view wanted = variable == nullptr ? "" : variable;
  if (wanted.empty()) return cpu_has_vnni(instruction_set()) ? Vnni::kNative : Vnni::kNone;
  require(wanted == "none" || wanted == "emulated",
          "TAPEGRAD_VNNI is {:?}, but must be none or emulated", wanted);
  return wanted == "none" ? Vnni::kNone : Vnni::kEmulated;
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

Vnni vnni() {
  static const Vnni chosen = choose_vnni();
  return chosen;
}

}  // namespace tapegrad
