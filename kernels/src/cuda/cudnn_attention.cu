#include <bit>
#include <map>
#include <mutex>

#include "cuda/cudnn_attention.h"
#include "cuda/threads.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::kernels::cuda {
namespace {

using namespace cudnn;

constexpr int64_t kVector = 8;  // 16 bytes, to which cuDNN needs every head aligned.
constexpr int64_t kMaxSlots = 32768;
/// To repeat its bits, backward keeps two bytes for each pair of tokens, as if all sequences were
/// as long as the longest. Our own kernels need no such memory.
constexpr int64_t kMaxWorkspaceBytes = int64_t{4} << 30;

bool is_of_keys(int role) {
  return role == kKey || role == kValue || role == kKeyGrad || role == kValueGrad;
}

bool is_result(const cudnn::Problem& problem, int role) {
  return problem.backward ? role > kGrad : role >= kOutput;
}

const Sequences& sequences_of(const Attention& attention, int role) {
  return is_of_keys(role) ? attention.keys : attention.queries;
}

/// Whether cuDNN can read it where it lies: aligned, and with each token's heads together.
bool is_token_major(const Tensor& x) {
  return x.stride(1) == x.size(2) && x.stride(0) >= x.size(1) * x.size(2) &&
         (x.offset() | x.stride(0)) % kVector == 0;
}

bool suits_cudnn(const Attention& attention, const AttentionOperands& in) {
  const int64_t longest = std::max(attention.queries.longest(), attention.keys.longest());
  if (attention.buckets.defined() || attention.window < longest - 1) return false;
  for (int64_t i = 0; i < attention.queries.count(); ++i) {
    const int64_t queries = attention.queries.length(i);
    const int64_t keys = attention.keys.length(i);
    // Only then is its causal mask ours, and does every query see a key.
    if (attention.causal ? queries != keys : (queries == 0) != (keys == 0)) return false;
  }
  return in.query.dtype() == DType::kBFloat16 && in.query.numel() > 0 &&
         in.query.size(2) % kVector == 0 && in.query.size(2) <= 128 &&
         attention.dropout.probability < 1 &&
         std::max(attention.queries.count(), in.query.size(1)) <= kMaxSlots;
}

/// Built on first use and kept, as is the answer that there is none.
const Graph* graph_for(Device gpu, const cudnn::Problem& problem) {
  static auto& graphs = *new std::map<std::pair<int, cudnn::Problem>, std::unique_ptr<Graph>>();
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const std::pair key(gpu.index(), problem);
  auto found = graphs.find(key);
  if (found == graphs.end()) {
    const DeviceScope scope(gpu.index());
    std::unique_ptr<Graph> graph = build(problem);
    if (graph && graph->workspace_bytes() > kMaxWorkspaceBytes) graph.reset();
    found = graphs.emplace(key, std::move(graph)).first;
  }
  return found->second.get();
}

/// One tensor in both its forms.
struct Padding {
  Floats packed;
  int64_t token_stride;
  int64_t head_stride;
  const int64_t* starts;
  int64_t sequences;
  Floats padded;
  Layout layout;

  __host__ __device__ int64_t threads() const {
    return layout.sizes[0] * layout.sizes[1] * layout.sizes[2] * divide_up(layout.sizes[3], 4);
  }
};

template <bool Pads>
__global__ void move_tokens(const Padding all) {
  if (thread_index() >= all.threads()) return;
  const auto& [sizes, strides] = all.layout;
  const int64_t vector = thread_index() / divide_up(sizes[3], 4);
  const int64_t column = thread_index() % divide_up(sizes[3], 4) * 4;
  const int64_t head = vector % sizes[1];
  const int64_t position = vector / sizes[1] % sizes[2];
  const int64_t sequence = vector / sizes[1] / sizes[2];

  const int64_t token = sequence < all.sequences ? all.starts[sequence] + position : 0;
  const bool exists = sequence < all.sequences && token < all.starts[sequence + 1];
  const int64_t packed = token * all.token_stride + head * all.head_stride + column;
  const int64_t padded = sequence * strides[0] + head * strides[1] + position * strides[2] + column;
  const int64_t count = sizes[3] - column;
  if (Pads) {
    all.padded.set_four(padded, count, exists ? all.packed.four(packed, count) : Four{});
  } else if (exists) {
    all.packed.set_four(packed, count, all.padded.four(padded, count));
  }
}

/// Points `operands` to the lengths, the starts and the seed, which go up in one copy.
void upload_tables(Call& call, const cudnn::Problem& problem, const Attention& attention,
                   Operands& operands) {
  const int64_t slots = problem.layouts[kQuery].sizes[0];
  const int64_t used = attention.queries.count();
  const int64_t row = slots + 2;  // Even, and so aligned.
  enum Row : int { kQueryLengths = kRoles, kKeyLengths, kSeed, kOffset, kRows };
  std::vector<int64_t> table(kRows * row);

  for (int role = 0; role < problem.roles(); ++role) {
    const Sequences& sequences = sequences_of(attention, role);
    for (int64_t i = 0; i <= slots; ++i)
      table[role * row + i] = sequences.start(std::min(i, used)) * problem.layouts[role].strides[2];
  }
  for (int64_t i = 0; i < used; ++i) {  // Two int32 to an element, the first in its low half.
    table[kQueryLengths * row + i / 2] |= attention.queries.length(i) << i % 2 * 32;
    table[kKeyLengths * row + i / 2] |= attention.keys.length(i) << i % 2 * 32;
  }
  // Its generator has no room for our step and site, so each site gets a seed of its own.
  const auto words = attention.dropout.stream.block(0);
  table[kSeed * row] = static_cast<int64_t>(uint64_t{words[0]} << 32 | words[1]);

  const int64_t* rows = call.upload(table);
  for (int role = 0; role < kRoles; ++role) operands.starts[role] = rows + role * row;
  operands.query_lengths = reinterpret_cast<const int32_t*>(rows + kQueryLengths * row);
  operands.key_lengths = reinterpret_cast<const int32_t*>(rows + kKeyLengths * row);
  operands.seed = rows + kSeed * row;
  operands.offset = rows + kOffset * row;
}

}  // namespace

std::optional<CudnnAttention> CudnnAttention::find(const Attention& attention,
                                                   const AttentionOperands& in, Pass pass) {
  if (!suits_cudnn(attention, in)) return std::nullopt;
  const Pass other = pass == Pass::kForward ? Pass::kBackward : Pass::kForward;
  const Device gpu = in.query.device();
  for (const bool packed : {true, false}) {
    if (packed && !std::ranges::all_of(std::array{in.query, in.key, in.value}, is_token_major))
      continue;
    if (attention.dropout.active() && !graph_for(gpu, describe(attention, in, other, packed)))
      continue;
    const cudnn::Problem problem = describe(attention, in, pass, packed);
    if (const Graph* graph = graph_for(gpu, problem)) return CudnnAttention(problem, *graph);
  }
  return std::nullopt;
}

cudnn::Problem CudnnAttention::describe(const Attention& attention, const AttentionOperands& in,
                                        Pass pass, bool packed) {
  // Hopper's backward can give NaNs when a length is an odd multiple of 64.
  const int64_t queries = round_up(attention.queries.longest(), 128);
  const int64_t keys = round_up(attention.keys.longest(), 128);
  const auto slots = static_cast<int64_t>(
      std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(attention.queries.count(), 8))));
  const int64_t heads = in.query.size(1);

  cudnn::Problem problem{.backward = pass == Pass::kBackward,
                         .packed = packed,
                         .causal = attention.causal,
                         .scale = static_cast<float>(attention.scale),
                         .dropout = static_cast<float>(attention.dropout.probability)};
  const std::array given{&in.query, &in.key, &in.value};
  for (int role = 0; role < problem.roles(); ++role) {
    const int64_t tokens = is_of_keys(role) ? keys : queries;
    const int64_t size = role == kLogSumExp ? 1 : in.query.size(2);
    const int64_t token_stride = packed && role < kOutput ? given[role]->stride(0) : heads * size;
    problem.layouts[role] = {{slots, heads, tokens, size},
                             {tokens * token_stride, size, token_stride, 1}};
  }
  // Padded, cuDNN takes these only with each head's tokens together.
  if (!packed) problem.layouts[kLogSumExp].strides = {heads * queries, queries, 1, 1};
  return problem;
}

void CudnnAttention::run(const Attention& attention, Tensors tensors) const {
  Call call(tensors[kQuery].device());
  if (problem_.backward && tensors[kGrad].offset() % kVector != 0)
    tensors[kGrad] = clone(tensors[kGrad]);

  Operands operands;
  upload_tables(call, problem_, attention, operands);
  std::vector<Padding> padded_results;
  for (int role = 0; role < problem_.roles(); ++role) {
    const Tensor& x = tensors[role];
    const bool writes = is_result(problem_, role);
    const Floats own = writes ? call.out_floats(x) : call.in_floats(x);
    if (problem_.packed) {
      operands.data[role] = own.data;
      // As NVIDIA's own callers do.
      if (writes && role != kLogSumExp) backend_of(x).fill(0, x);
      continue;
    }
    const Layout& layout = problem_.layouts[role];
    const Sequences& sequences = sequences_of(attention, role);
    operands.data[role] = call.scratch(layout.sizes[0] * layout.strides[0] * size_of(x.dtype()));
    const Padding padding{own,
                          x.stride(0),
                          x.stride(1),
                          call.indices(sequences.offsets()),
                          sequences.count(),
                          {operands.data[role], own.narrow},
                          layout};
    if (writes) {
      padded_results.push_back(padding);
    } else {
      call.launch(padding.threads(), move_tokens<true>, padding);
    }
  }

  void* workspace = call.scratch(graph_->workspace_bytes());
  call.submit([graph = graph_, operands, workspace](cudaStream_t stream) {
    graph->execute(operands, workspace, stream);
  });
  for (const Padding& padding : padded_results)
    call.launch(padding.threads(), move_tokens<false>, padding);
}

}  // namespace tapegrad::kernels::cuda
