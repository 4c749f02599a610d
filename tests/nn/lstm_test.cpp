#include "tapegrad/nn/lstm.h"

#include <cmath>
#include <map>
#include <sstream>

#include "support/temporary_folder.h"
#include "support/tensors.h"
#include "tapegrad/autograd/gradcheck.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/arena.h"
#include "tapegrad/core/memory_log.h"
#include "tapegrad/core/random.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::testing {
namespace {

TEST(Lstm, PassesTheGradientCheckStackedInBothDirectionsWithLengthsAndDropout) {
  nn::LSTM layers(2, 2,
                  {.num_layers = 2, .batch_first = true, .dropout = 0.3, .bidirectional = true});
  layers.to(DType::kFloat64);
  std::vector<Variable> inputs;
  for (const Shape& shape : {Shape{3, 3, 2}, {4, 3, 2}, {4, 3, 2}}) {
    inputs.push_back(Variable::parameter(uniform(shape, -1, 1, {DType::kFloat64})));
  }
  std::ranges::copy(layers.parameters(), std::back_inserter(inputs));
  const auto run = [&](const std::vector<Variable>& x) {
    const auto [output, state] = layers(x[0], {x[1], x[2]}, {{2, 1, 3}});
    return concat({reshape(output, {-1}), reshape(state.hidden, {-1}), reshape(state.cell, {-1})});
  };
  EXPECT_NO_THROW(gradcheck(run, inputs));
}

/// The size of an arena that holds every block of a memory log, with its gaps and guards.
int64_t arena_needed_for(const std::string& log) {
  Arena arena;
  std::multimap<std::pair<std::string, int64_t>, std::byte*> blocks;
  int64_t end = 0;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    std::string event;
    std::string offset;
    int64_t bytes = 0;
    std::istringstream(line) >> event >> offset >> bytes;
    if (event == "allocate") {
      std::byte* block = arena.allocate(bytes);
      blocks.emplace(std::pair(offset, bytes), block);
      end = std::max(end, arena.offset_of(block) + bytes);
    } else if (event == "release") {
      arena.release(blocks.extract(blocks.find({offset, bytes})).mapped(), bytes);
    }
  }
  return end;
}

/// Two layers, fused and unrolled into primitive ops, with released memory full of NaNs.
class UnrolledLstm : public ::testing::Test {
 protected:
  static constexpr int64_t kSteps = 3;
  static constexpr int64_t kBatch = 32;
  static constexpr int64_t kInputs = 200;
  static constexpr int64_t kWidth = 100;

  void SetUp() override {
    poison_released_memory(true);
    set_num_threads(2);  // Products take scratch memory for each thread.
  }
  void TearDown() override {
    poison_released_memory(false);
    set_num_threads(available_cpus());
  }

  Variable fused() const { return layers_(input_).output; }

  Variable unrolled() const {
    const std::vector<Variable> parameters = layers_.parameters();
    const Tensor zero = zeros({kBatch, kWidth});
    std::vector<LstmState> states(2, {zero, zero});
    std::vector<Variable> outputs;
    for (int64_t time = 0; time < kSteps; ++time) {
      Variable x = select(input_, 0, time);
      for (size_t layer = 0; layer < states.size(); ++layer) {
        states[layer] = step(x, states[layer], std::span(parameters).subspan(4 * layer, 4));
        x = states[layer].hidden;
      }
      outputs.push_back(reshape(x, {1, kBatch, kWidth}));
    }
    return concat(outputs);
  }

  /// The output, and the gradients of the input and of each parameter.
  NamedTensors differentiate(const std::function<Variable()>& forward) const {
    Tape tape;
    const Variable output = tape.record(forward);
    manual_seed(1);
    tape.backward(output, uniform(output.shape(), -1, 1));
    NamedTensors results{{"output", output.value()}};
    auto leaves = layers_.named_parameters();
    leaves.emplace_back("input", input_);
    for (const auto& [name, leaf] : leaves) {
      results[name] = leaf.grad().dense();
      leaf.grad().clear();
    }
    return results;
  }

  /// For all that the unrolled pass allocates, which leaves out the weights and the input.
  int64_t arena_needed(Tape* tape) const {
    const TemporaryFolder folder;
    MemoryLog log(folder / "log.tsv");
    const Recording recording(tape);
    unrolled();
    log.close();
    return arena_needed_for(folder.read("log.tsv"));
  }

 private:
  static LstmState step(const Variable& x, const LstmState& state, std::span<const Variable> w) {
    const Variable gates = matmul(x, transpose(w[0], 0, 1)) +
                           matmul(state.hidden, transpose(w[1], 0, 1)) + w[2] + w[3];
    const auto gate = [&](int64_t i) { return slice(gates, 1, i * kWidth, (i + 1) * kWidth); };
    const Variable cell = sigmoid(gate(1)) * state.cell + sigmoid(gate(0)) * tanh(gate(2));
    return {sigmoid(gate(3)) * tanh(cell), cell};
  }

  nn::LSTM layers_{kInputs, kWidth, {.num_layers = 2}};
  Variable input_ = Variable::parameter(normal({kSteps, kBatch, kInputs}, 0, 1));
};

TEST_F(UnrolledLstm, GivesTheValuesAndGradientsOfTheFusedOne) {
  const NamedTensors results = differentiate([&] { return unrolled(); });
  for (const auto& [name, expected] : differentiate([&] { return fused(); })) {
    EXPECT_TRUE(all_close(results.at(name), expected, 1e-5, 1e-5)) << name;
    EXPECT_TRUE(std::isfinite(sum(expected).item())) << name;
  }
  poison_released_memory(false);
  EXPECT_TRUE(identical(differentiate([&] { return unrolled(); }), results));
}

TEST_F(UnrolledLstm, ForwardFitsASmallArenaWithAndWithoutATape) {
  Tape tape;
  const int64_t recorded = arena_needed(&tape);
  const int64_t unrecorded = arena_needed(nullptr);
  RecordProperty("recorded", std::to_string(recorded));
  RecordProperty("unrecorded", std::to_string(unrecorded));
  EXPECT_LE(recorded, 700'000);
  EXPECT_LT(unrecorded, recorded);
  EXPECT_GT(unrecorded, kSteps * kBatch * kWidth * 4);
}

}  // namespace
}  // namespace tapegrad::testing
