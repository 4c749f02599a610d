#pragma once

// cuDNN's fused attention in plain terms, so that only cudnn.cpp needs its heavy frontend.

#include <cuda_runtime_api.h>

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string_view>

namespace tapegrad::kernels::cuda::cudnn {

/// The log-sum-exp is float32, and the rest bfloat16. Forward has only those before kGrad.
enum Role : int {
  kQuery,
  kKey,
  kValue,
  kOutput,
  kLogSumExp,
  kGrad,
  kQueryGrad,
  kKeyGrad,
  kValueGrad,
  kRoles
};

/// A gradient has the layout of its operand, and the two share one list of starts.
constexpr int operand_of(int role) {
  return role < kGrad ? role : role == kGrad ? kOutput : role - kQueryGrad;
}

/// Of [sequences, heads, tokens, head size], with the most tokens that a sequence may have.
struct Layout {
  std::array<int64_t, 4> sizes{};
  std::array<int64_t, 4> strides{};

  friend auto operator<=>(const Layout&, const Layout&) = default;
};

struct Problem {
  bool backward = false;
  /// Sequences begin at Operands::starts, whatever the first stride says.
  bool packed = false;
  /// Aligns the first query with the first key.
  bool causal = false;
  float scale = 1;
  float dropout = 0;
  std::array<Layout, kGrad> layouts;

  const Layout& layout(int role) const { return layouts[operand_of(role)]; }
  int roles() const { return backward ? kRoles : kGrad; }
  friend auto operator<=>(const Problem&, const Problem&) = default;
};

/// All on the GPU, and aligned to 16 bytes.
struct Operands {
  std::array<void*, kRoles> data{};
  /// In elements: one for each sequence, and then the end.
  std::array<const int64_t*, kGrad> starts{};
  const int32_t* query_lengths = nullptr;
  const int32_t* key_lengths = nullptr;
  /// Dropout's. Backward needs those that forward had.
  const int64_t* seed = nullptr;
  const int64_t* offset = nullptr;
};

/// Kernels for one Problem. They give the same bits each time.
class Graph {
 public:
  virtual ~Graph() = default;

  virtual int64_t workspace_bytes() const = 0;
  virtual void execute(const Operands& operands, void* workspace, cudaStream_t stream) const = 0;
};

/// Says why cuDNN will not compute a Problem.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Library {
 public:
  virtual ~Library() = default;

  /// Such as 91900 for 9.19.0.
  virtual size_t version() const = 0;
  /// For the current GPU, which takes up to seconds. With a `described_gpu`, in cuDNN's JSON, the
  /// graph is for that one, and cannot be executed. Throws a Refusal.
  virtual std::unique_ptr<Graph> build(const Problem& problem,
                                       std::string_view described_gpu) const = 0;
};

/// Loads it on first use, or throws a Refusal.
const Library& library();

}  // namespace tapegrad::kernels::cuda::cudnn

/// The entry of the module that cudnn.cpp makes. Its number changes with this header.
extern "C" const tapegrad::kernels::cuda::cudnn::Library* tapegrad_cudnn_module_1();
