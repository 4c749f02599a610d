#include "cuda/cudnn.h"

#include <cudnn_frontend.h>

#include <mutex>

#include "tapegrad/core/require.h"

namespace tapegrad::kernels::cuda::cudnn {
namespace {

namespace fe = cudnn_frontend;
using Node = std::shared_ptr<fe::graph::Tensor_attributes>;

/// Earlier ones can give NaNs for packed sequences.
constexpr size_t kOldestVersion = 91801;

/// The ids of a graph's tensors. The first two have a role added.
enum Id : int { kData = 100, kStarts = 200, kQueryLengths = 300, kKeyLengths, kSeed, kOffset };

void check(cudnnStatus_t status, const char* action) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  fail<Error>("cuDNN failed to {}: {}", action, cudnnGetErrorString(status));
}

void check(fe::error_t status, const char* action) {
  if (status.is_bad()) fail<Error>("cuDNN failed to {}: {}", action, status.get_message());
}

/// Writes a Problem as the frontend's graph.
class Description {
 public:
  Description(const Problem& problem, fe::graph::Graph& graph) : problem_(problem), graph_(graph) {}

  void write() {
    graph_.set_io_data_type(fe::DataType_t::BFLOAT16)
        .set_intermediate_data_type(fe::DataType_t::FLOAT)
        .set_compute_data_type(fe::DataType_t::FLOAT);
    if (problem_.backward) return write_backward();
    const auto [output, log_sum_exp] =
        graph_.sdpa(input(kQuery), input(kKey), input(kValue),
                    settings<fe::graph::SDPA_attributes>().set_generate_stats(true));
    describe(output, kOutput)->set_output(true);
    describe(log_sum_exp, kLogSumExp)->set_output(true);
  }

 private:
  void write_backward() {
    const auto [query, key, value] = graph_.sdpa_backward(
        input(kQuery), input(kKey), input(kValue), input(kOutput), input(kGrad), input(kLogSumExp),
        settings<fe::graph::SDPA_backward_attributes>().set_deterministic_algorithm(true));
    describe(query, kQueryGrad)->set_output(true);
    describe(key, kKeyGrad)->set_output(true);
    describe(value, kValueGrad)->set_output(true);
  }

  template <class Attributes>
  Attributes settings() {
    Attributes attributes;
    attributes.set_attn_scale(problem_.scale)
        .set_causal_mask(problem_.causal)
        .set_padding_mask(true)
        .set_seq_len_q(list(kQueryLengths, sequences(), fe::DataType_t::INT32))
        .set_seq_len_kv(list(kKeyLengths, sequences(), fe::DataType_t::INT32));
    if (problem_.dropout > 0) {
      attributes.set_dropout(problem_.dropout, list(kSeed, 1, fe::DataType_t::INT64),
                             list(kOffset, 1, fe::DataType_t::INT64));
    }
    return attributes;
  }

  int64_t sequences() const { return problem_.layouts[kQuery].sizes[0]; }

  Node list(int id, int64_t count, fe::DataType_t type) {
    return graph_.tensor(fe::graph::Tensor_attributes()
                             .set_uid(id)
                             .set_dim({count, 1, 1, 1})
                             .set_stride({1, 1, 1, 1})
                             .set_data_type(type));
  }

  Node input(int role) { return describe(graph_.tensor({}), role); }

  Node describe(Node node, int role) {
    const auto& [sizes, strides] = problem_.layout(role);
    node->set_uid(kData + role)
        .set_dim({sizes.begin(), sizes.end()})
        .set_stride({strides.begin(), strides.end()});
    if (role == kLogSumExp) node->set_data_type(fe::DataType_t::FLOAT);
    if (!problem_.packed) return node;
    Node& starts = starts_[operand_of(role)];
    if (!starts) starts = list(kStarts + operand_of(role), sequences() + 1, fe::DataType_t::INT64);
    node->set_ragged_offset(starts);
    return node;
  }

  const Problem& problem_;
  fe::graph::Graph& graph_;
  std::array<Node, kGrad> starts_;
};

class FrontendGraph final : public Graph {
 public:
  explicit FrontendGraph(const Problem& problem) : problem_(problem) {
    Description(problem, graph_).write();
  }

  /// By cuDNN's rules, and never by timing.
  void build(std::string_view described_gpu) {
    if (described_gpu.empty()) {
      cudnnHandle_t handle = nullptr;
      check(cudnnCreate(&handle), "start");
      handle_.reset(handle);
    } else {
      const auto gpu = std::make_shared<fe::DeviceProperties>();
      check(gpu->deserialize({described_gpu.begin(), described_gpu.end()}),
            "read a GPU's properties");
      graph_.set_device_properties(gpu);
    }
    const auto accept = [](fe::error_t status) {
      if (status.is_bad()) throw Refusal("cuDNN has no kernel for it: " + status.get_message());
    };
    accept(graph_.validate());
    accept(graph_.build_operation_graph(handle_.get()));
    accept(graph_.create_execution_plans({fe::HeurMode_t::A}));
    accept(graph_.deselect_numeric_notes({fe::NumericalNote_t::NONDETERMINISTIC}).check_support());
    accept(graph_.build_plans());
  }

  int64_t workspace_bytes() const override {
    int64_t bytes = 0;
    check(graph_.get_workspace_size(bytes), "size its workspace");
    return bytes;
  }

  void execute(const Operands& operands, void* workspace, cudaStream_t stream) const override {
    std::unordered_map<int64_t, void*> pointers;
    const auto give = [&](int id, const void* data) { pointers[id] = const_cast<void*>(data); };
    for (int role = 0; role < problem_.roles(); ++role) {
      give(kData + role, operands.data[role]);
      if (problem_.packed && role < kGrad) give(kStarts + role, operands.starts[role]);
    }
    give(kQueryLengths, operands.query_lengths);
    give(kKeyLengths, operands.key_lengths);
    if (problem_.dropout > 0) {
      give(kSeed, operands.seed);
      give(kOffset, operands.offset);
    }
    const std::lock_guard lock(handle_mutex_);
    check(cudnnSetStream(handle_.get(), stream), "take a stream");
    check(graph_.execute(handle_.get(), pointers, workspace), "compute attention");
  }

 private:
  Problem problem_;
  std::unique_ptr<cudnnContext, decltype(&cudnnDestroy)> handle_{nullptr, cudnnDestroy};
  mutable std::mutex handle_mutex_;
  fe::graph::Graph graph_;
};

class Frontend final : public Library {
  size_t version() const override { return cudnnGetVersion(); }

  std::unique_ptr<Graph> build(const Problem& problem,
                               std::string_view described_gpu) const override {
    if (version() < kOldestVersion) throw Refusal("cuDNN is older than 9.18.1");
    auto graph = std::make_unique<FrontendGraph>(problem);
    graph->build(described_gpu);
    return graph;
  }
};

}  // namespace
}  // namespace tapegrad::kernels::cuda::cudnn

const tapegrad::kernels::cuda::cudnn::Library* tapegrad_cudnn_module_1() {
  static const tapegrad::kernels::cuda::cudnn::Frontend library;
  return &library;
}
