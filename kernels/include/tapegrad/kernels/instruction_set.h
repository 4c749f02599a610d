#pragma once

#include <string>
#include <vector>

namespace tapegrad {

/// The instruction sets that the tuned kernels can use on this CPU, best first: some of "avx512",
/// "avx2" and "sse4", or "neon".
std::vector<std::string> supported_instruction_sets();

/// The one in use: the best, unless the environment variable TAPEGRAD_ISA names another.
const std::string& instruction_set();

/// The dot-product instructions of AVX-512 VNNI, or with AVX2 those of AVX-VNNI. They change the
/// speed of integer products, and never their bits.
enum class Vnni { kNone, kNative, kEmulated };

/// Native if the CPU has them, unless TAPEGRAD_VNNI is "none" or "emulated".
Vnni vnni();

}  // namespace tapegrad
