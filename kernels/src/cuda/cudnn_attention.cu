#include <bit>
#include <cstdio>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "cuda/cudnn_attention.h"
#include "cuda/switches.h"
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
/// NVIDIA tests sequences of length zero, and so spare slots, only from this version on.
constexpr size_t kVersionForEmptySlots = 92500;

bool is_of_keys(int role) { return operand_of(role) == kKey || operand_of(role) == kValue; }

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

/// Why cuDNN need not be asked, or null.
const char* find_obstacle(const Attention& attention, const AttentionOperands& in) {
  if (switches().no_cudnn) return "the switch no_cudnn is set";
  if (attention.buckets.defined()) return "cuDNN is not given relative biases";
  if (attention.window < std::max(attention.queries.longest(), attention.keys.longest()) - 1)
    return "cuDNN is not given windows";
  for (int64_t i = 0; i < attention.queries.count(); ++i) {
    const int64_t queries = attention.queries.length(i);
    const int64_t keys = attention.keys.length(i);
    if (attention.causal && queries != keys) return "cuDNN's causal mask is not ours with a cache";
    if ((queries == 0) != (keys == 0)) return "a sequence has only queries or only keys";
  }
  if (in.query.size(2) % kVector != 0 || in.query.size(2) > 128)
    return "cuDNN needs a head size that is a multiple of 8, up to 128";
  if (attention.dropout.probability == 1) return "cuDNN needs a dropout below 1";
  if (std::max(attention.queries.count(), in.query.size(1)) > kMaxSlots)
    return "there are too many sequences or heads for cuDNN";
  return nullptr;
}

std::nullopt_t fall_back(const std::string& reason) {
  static auto& printed = *new std::set<std::string>();
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (printed.insert(reason).second)
    std::fprintf(stderr, "Attention runs slowly, without tensor cores: %s\n", reason.c_str());
  return std::nullopt;
}

Sequences without_empty(const Sequences& all) {
  std::vector<int64_t> lengths;
  lengths.reserve(all.count());
  for (int64_t i = 0; i < all.count(); ++i) {
    if (all.length(i) > 0) lengths.push_back(all.length(i));
  }
  return std::ssize(lengths) == all.count() ? all : Sequences(lengths);
}

bool takes_empty_slots() try {
  return library().version() >= kVersionForEmptySlots;
} catch (const Refusal&) {
  return false;  // Building a graph reports it.
}

/// The number of sequences keeps changing in inference, and there it is rounded up: from 32 on, by
/// a quarter at most.
int64_t count_slots(const Attention& attention) {
  static const bool is_safe = takes_empty_slots();
  const int64_t count = attention.queries.count();
  const bool rounds = switches().rounded_slots ||
                      (is_safe && !switches().exact_slots && !attention.dropout.active());
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(count)) / 4);
  return rounds ? round_up(count, std::max<int64_t>(step, 8)) : count;
}

/// A graph, or the reason that there is none.
struct Answer {
  std::unique_ptr<Graph> graph;
  std::string refusal;
};

Answer ask(const cudnn::Problem& problem) try {
  std::unique_ptr<Graph> graph = library().build(problem, {});
  if (graph->workspace_bytes() > kMaxWorkspaceBytes) throw Refusal("cuDNN would need over 4 GiB");
  return {std::move(graph)};
} catch (const Refusal& refusal) {
  return {nullptr, refusal.what()};
}

/// cuDNN is asked once for each.
const Answer& answer_for(Device gpu, const cudnn::Problem& problem) {
  static auto& answers = *new std::map<std::pair<int, cudnn::Problem>, Answer>();
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const std::pair key(gpu.index(), problem);
  if (const auto found = answers.find(key); found != answers.end()) return found->second;
  const DeviceScope scope(gpu.index());
  return answers.emplace(key, ask(problem)).first->second;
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
  const int64_t row = round_up(slots + 1, 2);  // And so aligned.
  enum Row : int { kQueryLengths = kGrad, kKeyLengths, kSeed, kOffset, kRows };
  std::vector<int64_t> table(kRows * row);

  for (int role = 0; role < kGrad; ++role) {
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
  for (int role = 0; role < kGrad; ++role) operands.starts[role] = rows + role * row;
  operands.query_lengths = reinterpret_cast<const int32_t*>(rows + kQueryLengths * row);
  operands.key_lengths = reinterpret_cast<const int32_t*>(rows + kKeyLengths * row);
  operands.seed = rows + kSeed * row;
  operands.offset = rows + kOffset * row;
}

}  // namespace

std::optional<CudnnAttention> CudnnAttention::find(const Attention& attention,
                                                   const AttentionOperands& in, Pass pass) {
  if (in.query.dtype() != DType::kBFloat16 || in.query.numel() == 0) return std::nullopt;
  if (const char* obstacle = find_obstacle(attention, in)) return fall_back(obstacle);
  Attention kept = attention;
  kept.queries = without_empty(attention.queries);
  kept.keys = without_empty(attention.keys);

  const Pass other = pass == Pass::kForward ? Pass::kBackward : Pass::kForward;
  const Device gpu = in.query.device();
  const bool can_pack = !switches().padded_attention && is_token_major(in.query) &&
                        is_token_major(in.key) && is_token_major(in.value);
  const Answer* answer = nullptr;
  for (const bool packed : {true, false}) {
    if (packed && !can_pack) continue;
    if (attention.dropout.active()) {
      answer = &answer_for(gpu, describe(kept, in, other, packed));
      if (!answer->graph) continue;
    }
    const cudnn::Problem problem = describe(kept, in, pass, packed);
    answer = &answer_for(gpu, problem);
    if (answer->graph) return CudnnAttention(std::move(kept), problem, *answer->graph);
  }
  return fall_back(answer->refusal);
}

cudnn::Problem CudnnAttention::describe(const Attention& attention, const AttentionOperands& in,
                                        Pass pass, bool packed) {
  // Hopper's backward can give NaNs when a length is an odd multiple of 64.
  const int64_t queries = round_up(attention.queries.longest(), 128);
  const int64_t keys = round_up(attention.keys.longest(), 128);
  const int64_t slots = count_slots(attention);
  const int64_t heads = in.query.size(1);

  cudnn::Problem problem{.backward = pass == Pass::kBackward,
                         .packed = packed,
                         .causal = attention.causal,
                         .scale = static_cast<float>(attention.scale),
                         .dropout = static_cast<float>(attention.dropout.probability)};
  const std::array given{&in.query, &in.key, &in.value};
  for (int role = 0; role < kGrad; ++role) {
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

void CudnnAttention::run(Tensors tensors) const {
  problem_.packed ? run_packed(std::move(tensors)) : run_padded(tensors);
}

void CudnnAttention::run_packed(Tensors tensors) const {
  Call call(tensors[kQuery].device());
  if (problem_.backward && tensors[kGrad].offset() % kVector != 0)
    tensors[kGrad] = clone(tensors[kGrad]);

  // Where slots are left empty, NVIDIA's own callers zero the results.
  const bool zeroes =
      switches().zeroed_attention || problem_.layouts[kQuery].sizes[0] > attention_.queries.count();
  std::array<void*, kRoles> data{};
  std::vector<std::pair<Tensor, Tensor>> copies;
  for (int role = 0; role < problem_.roles(); ++role) {
    Tensor& x = tensors[role];
    const bool writes = is_result(problem_, role);
    const int64_t token_stride = problem_.layout(role).strides[2];
    if (writes && x.stride(0) != token_stride) {  // The operand has gaps that its gradient lacks.
      const Tensor spread = Tensor::empty({x.size(0), token_stride}, x.options())
                                .as_strided(x.shape(), {token_stride, x.size(2), 1}, 0);
      copies.emplace_back(spread, std::exchange(x, spread));
    }
    data[role] = writes ? call.out_floats(x).data : call.in_floats(x).data;
    if (zeroes && writes && role != kLogSumExp && x.offset() == 0)  // For all in its buffer.
      backend_of(x).fill(0, x.as_strided({x.size(0) * token_stride}, {1}, 0));
  }
  execute(call, data);
  for (const auto& [from, to] : copies) copy_into(from, to);
}

void CudnnAttention::run_padded(const Tensors& tensors) const {
  Call call(tensors[kQuery].device());
  std::array<void*, kRoles> data{};
  std::vector<Padding> results;
  for (int role = 0; role < problem_.roles(); ++role) {
    const Tensor& x = tensors[role];
    const bool writes = is_result(problem_, role);
    const Floats own = writes ? call.out_floats(x) : call.in_floats(x);
    const Layout& layout = problem_.layout(role);
    const Sequences& sequences = sequences_of(attention_, role);
    data[role] = call.scratch(layout.sizes[0] * layout.strides[0] * size_of(x.dtype()));
    const Padding padding{own,
                          x.stride(0),
                          x.stride(1),
                          call.indices(sequences.offsets()),
                          sequences.count(),
                          {data[role], own.narrow},
                          layout};
    if (writes) {
      results.push_back(padding);
    } else {
      call.launch(padding.threads(), move_tokens<true>, padding);
    }
  }
  execute(call, data);
  for (const Padding& padding : results)
    call.launch(padding.threads(), move_tokens<false>, padding);
}

void CudnnAttention::execute(Call& call, const std::array<void*, kRoles>& data) const {
  Operands operands{.data = data};
  upload_tables(call, problem_, attention_, operands);
  call.submit([graph = graph_, operands, workspace = call.scratch(graph_->workspace_bytes())](
                  cudaStream_t stream) { graph->execute(operands, workspace, stream); });
}

}  // namespace tapegrad::kernels::cuda
