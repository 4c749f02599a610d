// What a BERT-base step in bfloat16 asks of a GPU, and the CPU time that the asking takes, as one
// line of JSON. It needs no GPU; see docs/cuda.md.
//
//     gpu_counts [short|long]

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <set>

#include "bert_steps.h"
#include "idle_cuda.h"
#include "tapegrad/core/accelerator.h"
#include "tapegrad/core/require.h"

namespace {

using namespace tapegrad;
using benchmarks::BertSteps;

/// 32 lengths with the mean and the spread of SST-2's sentences.
std::vector<size_t> short_lengths(std::mt19937& random) {
  std::gamma_distribution<double> gamma(4.9, 5.2);
  std::vector<size_t> lengths(32);
  for (size_t& length : lengths) length = std::max<size_t>(std::lround(gamma(random)), 4);
  return lengths;
}

void count(bool is_long) {
  constexpr int kWarmUp = 10;
  const int steps = is_long ? 20 : 200;
  install_accelerator(*tapegrad_cuda_module_5());
  BertSteps bert(Device::cuda(), Precision::kBFloat16, 12);
  std::mt19937 random(0);

  idle_cuda::Counts most;
  std::set<uint64_t> sequences;
  std::vector<double> milliseconds;
  for (int step = -kWarmUp; step < steps; ++step) {
    const BertSteps::Batch batch =
        BertSteps::random_batch(is_long ? std::vector<size_t>(64, 512) : short_lengths(random));
    const auto start = std::chrono::steady_clock::now();
    bert.step(batch);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    const idle_cuda::Counts counts = idle_cuda::take_counts();
    if (step < 0) continue;
    milliseconds.push_back(time.count());
    sequences.insert(counts.sequence);
    using idle_cuda::Counts;
    for (const auto field : {&Counts::kernels, &Counts::products, &Counts::attention_calls,
                             &Counts::uploads, &Counts::calls}) {
      most.*field = std::max(most.*field, counts.*field);
    }
  }
  std::ranges::sort(milliseconds);
  fmt::print(
      R"({{"launches": {}, "uploads": {}, "host_ms": {:.3f}, "kernels": {}, "products": {}, )"
      R"("attention_calls": {}, "library_calls": {}, "steps": {}, "distinct_steps": {}}})"
      "\n",
      most.kernels + most.products + most.attention_calls, most.uploads, milliseconds[steps / 2],
      most.kernels, most.products, most.attention_calls, most.calls, steps, sequences.size());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view batches = argc > 1 ? argv[1] : "short";
  require(argc <= 2 && (batches == "short" || batches == "long"), "the argument is short or long");
  count(batches == "long");
} catch (const std::exception& error) {
  std::fprintf(stderr, "gpu_counts: %s\n", error.what());
  return 1;
}
