// A cudnn::Problem, evaluated with the textbook formulas. That checks our strides, starts and
// padding, and says nothing of cuDNN itself. GPU 1 has no backward on packed sequences, like
// Ampere.

#include "cuda/cudnn.h"

#include <cmath>
#include <vector>

#include "cuda/switches.h"
#include "emulation/gpu.h"
#include "tapegrad/core/bfloat16.h"
#include "tapegrad/core/philox.h"

namespace tapegrad::kernels::cuda::cudnn {
namespace {

using emulation::expect;

struct Head {
  const Problem& problem;
  const Operands& operands;
  int64_t sequence;
  int64_t index;
  int queries = operands.query_lengths[sequence];
  int keys = operands.key_lengths[sequence];
  int64_t size = problem.layouts[kQuery].sizes[3];

  template <class T = BFloat16>
  T* at(Role role, int token) const {
    const auto& [sizes, strides] = problem.layout(role);
    expect(token < sizes[2] && strides[3] == 1, "a sequence is longer than was declared");
    const int64_t start =
        problem.packed ? operands.starts[operand_of(role)][sequence] : sequence * strides[0];
    return static_cast<T*>(operands.data[role]) + start + index * strides[1] + token * strides[2];
  }

  double dot(Role a, int i, Role b, int j) const {
    const BFloat16* left = at(a, i);
    const BFloat16* right = at(b, j);
    double total = 0;
    for (int64_t k = 0; k < size; ++k) total += double{left[k]} * right[k];
    return total;
  }

  double score(int query, int key) const {
    return problem.causal && key > query ? -HUGE_VAL
                                         : problem.scale * dot(kQuery, query, kKey, key);
  }

  double dropout_factor(int query, int key) const {
    if (problem.dropout == 0) return 1;
    const Philox stream{static_cast<uint64_t>(*operands.seed + *operands.offset),
                        static_cast<uint64_t>(sequence << 32 | index)};
    const bool kept = stream.word(uint64_t{65536} * query + key) >= problem.dropout * 0x1p32;
    return kept ? 1 / (1 - problem.dropout) : 0;
  }

  /// out[i] = the sum over j of weight(i, j) * in[j]
  void combine(Role out, int rows, Role in, int columns, const auto& weight) const {
    for (int i = 0; i < rows; ++i) {
      std::vector<double> sum(size);
      for (int j = 0; j < columns; ++j) {
        const double factor = weight(i, j);
        const BFloat16* vector = at(in, j);
        for (int64_t k = 0; k < size; ++k) sum[k] += factor * vector[k];
      }
      for (int64_t k = 0; k < size; ++k) at(out, i)[k] = BFloat16(sum[k]);
    }
  }

  void compute() const {
    expect(queries > 0 || switches().rounded_slots, "this version takes no empty sequences");
    for (int i = 0; i < queries && !problem.backward; ++i) {
      double total = 0;
      for (int j = 0; j < keys; ++j) total += std::exp(score(i, j));
      *at<float>(kLogSumExp, i) = static_cast<float>(std::log(total));
    }
    const auto probability = [&](int i, int j) {
      return std::exp(score(i, j) - *at<float>(kLogSumExp, i));
    };
    const auto weight = [&](int i, int j) { return probability(i, j) * dropout_factor(i, j); };
    if (!problem.backward) return combine(kOutput, queries, kValue, keys, weight);

    const auto score_grad = [&](int i, int j) {
      return problem.scale * probability(i, j) *
             (dot(kGrad, i, kValue, j) * dropout_factor(i, j) - dot(kGrad, i, kOutput, i));
    };
    combine(kQueryGrad, queries, kKey, keys, score_grad);
    combine(kKeyGrad, keys, kQuery, queries, [&](int j, int i) { return score_grad(i, j); });
    combine(kValueGrad, keys, kGrad, queries, [&](int j, int i) { return weight(i, j); });
  }
};

class PlainGraph final : public Graph {
 public:
  explicit PlainGraph(const Problem& problem) : problem_(problem) {}

  int64_t workspace_bytes() const override { return 256; }

  void execute(const Operands& operands, void* workspace, cudaStream_t stream) const override {
    std::vector<const void*> pointers{workspace, operands.query_lengths, operands.key_lengths,
                                      operands.seed, operands.offset};
    for (int role = 0; role < problem_.roles(); ++role)
      pointers.insert(pointers.end(), {operands.data[role], operands.starts[operand_of(role)]});
    for (const void* pointer : pointers) {
      expect(emulation::is_on_current_device(pointer) &&
                 reinterpret_cast<uintptr_t>(pointer) % 16 == 0,
             "an operand of attention is not on the current GPU, or not aligned");
    }
    emulation::enqueue(stream, [this, operands] {
      const auto& sizes = problem_.layouts[kQuery].sizes;
      const bool skips =
          problem_.backward && sizes[0] == 28 && emulation::is_planted("last_sequence");
      for (int64_t i = 0; i < (skips ? 26 : sizes[0]) * sizes[1]; ++i)
        Head{problem_, operands, i / sizes[1], i % sizes[1]}.compute();
    });
  }

 private:
  Problem problem_;
};

class PlainLibrary final : public Library {
  size_t version() const override { return 91900; }

  std::unique_ptr<Graph> build(const Problem& problem,
                               std::string_view /*described_gpu*/) const override {
    if (emulation::current_device() == 1 && problem.packed && problem.backward)
      throw Refusal("no backward on packed sequences");
    return std::make_unique<PlainGraph>(problem);
  }
};

}  // namespace

const Library& library() {
  static const PlainLibrary plain;
  return plain;
}

}  // namespace tapegrad::kernels::cuda::cudnn
