// Prints the GFLOP/s of multiply-adds that never leave the registers: the most that any float32
// product could reach on this machine, at this moment. Its argument is the number of threads.

#include <array>
#include <chrono>
#include <cstdio>
#include <string>

#include "tapegrad/core/threads.h"
#include "tapegrad/kernels/instruction_set.h"

#define HWY_TARGET_INCLUDE "fma_peak.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Returns the number of floating-point operations.
double spin() {
  constexpr int kChains = 12;  // Enough to hide the latency of two units.
  constexpr int kRounds = 1'000'000;
  constexpr hn::ScalableTag<float> kTag;
  volatile float opaque = 0.5F;
  const auto factor = hn::Set(kTag, opaque);
  std::array<hn::Vec<decltype(kTag)>, kChains> sums;
#pragma GCC unroll 12
  for (auto& sum : sums) sum = hn::Set(kTag, opaque);
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (auto& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
#pragma GCC unroll 12
  for (const auto& sum : sums) opaque = hn::GetLane(sum);
  return 2.0 * kChains * kRounds * hn::MaxLanes(kTag);
}

}  // namespace HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
HWY_EXPORT(spin);

int main(int argc, char** argv) try {
  if (argc > 1) tapegrad::set_num_threads(std::stoi(argv[1]));
  tapegrad::instruction_set();
  const int64_t tasks = int64_t{150} * tapegrad::num_threads();
  const double flops = HWY_DYNAMIC_DISPATCH(spin)() * static_cast<double>(tasks);

  const auto start = std::chrono::steady_clock::now();
  tapegrad::parallel_for(tasks, 1, [](int64_t, int64_t) { HWY_DYNAMIC_DISPATCH(spin)(); });
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("%.1f\n", flops / time.count() / 1e9);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "fma_peak: %s\n", error.what());
  return 1;
}
#endif
