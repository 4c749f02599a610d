#include "tapegrad/nn/lstm.h"

#include <fmt/format.h>

#include "tapegrad/core/require.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/concat.h"
#include "tapegrad/ops/dropout.h"
#include "tapegrad/ops/indexing.h"
#include "tapegrad/ops/views.h"

namespace tapegrad::nn {
namespace {

/// `change` applied to both parts of a state, if there is one.
template <class Change>
LstmState map_state(const LstmState& state, const Change& change) {
  return state.hidden.defined() ? LstmState{change(state.hidden), change(state.cell)} : state;
}

LstmState pick_sequences(const LstmState& state, const std::vector<int64_t>& sequences) {
  const Tensor index = Tensor::from(sequences);
  return map_state(state, [&](const Variable& part) { return index_select(part, 1, index); });
}

/// Where each token lies among the rows of a padded [time, batch].
std::vector<int64_t> padded_places(const TimeSteps& steps) {
  std::vector<int64_t> places;
  for (int64_t time = 0; time < steps.count(); ++time) {
    for (int64_t i = 0; i < steps.rows(time).count; ++i) {
      places.push_back(time * steps.batch() + steps.order()[i]);
    }
  }
  return places;
}

/// For each number below `count`, its position in `places`, or else the position after the last.
std::vector<int64_t> inverse_of(const std::vector<int64_t>& places, int64_t count) {
  std::vector<int64_t> positions(count, std::ssize(places));
  for (int64_t i = 0; i < std::ssize(places); ++i) positions[places[i]] = i;
  return positions;
}

}  // namespace

LSTM::LSTM(int64_t input_size, int64_t hidden_size, const LstmOptions& options)
    : input_size_(input_size), hidden_size_(hidden_size), options_(options) {
  for (const auto& [name, size] : {std::pair("input_size", input_size),
                                   {"hidden_size", hidden_size},
                                   {"num_layers", options.num_layers}}) {
    require(size > 0 && size <= INT32_MAX, "LSTM: {} must be from 1 to {}, got {}", name, INT32_MAX,
            size);
  }
  require(options.dropout >= 0 && options.dropout <= 1, "LSTM: dropout must be from 0 to 1, got {}",
          options.dropout);

  const int64_t gates = 4 * hidden_size;
  for (int64_t i = 0; i < options.num_layers * directions(); ++i) {
    const int64_t layer = i / directions();
    const auto parameter = [&](const char* name, const Shape& shape) {
      Variable result = uniform_parameter(shape, hidden_size, options.init);
      register_parameter(
          fmt::format("{}_l{}{}", name, layer, i % directions() == 0 ? "" : "_reverse"), result);
      return result;
    };
    cells_.push_back(
        {parameter("weight_ih", {gates, layer == 0 ? input_size : directions() * hidden_size}),
         parameter("weight_hh", {gates, hidden_size}),
         options.bias ? parameter("bias_ih", {gates}) : Variable(),
         options.bias ? parameter("bias_hh", {gates}) : Variable()});
  }
}

LstmWeights LSTM::Cell::weights() const {
  return {input_weight, hidden_weight,
          input_bias.defined() ? input_bias + hidden_bias : Variable()};
}

void LSTM::check(const Variable& input, const LstmState& initial) const {
  require((input.rank() == 2 || input.rank() == 3) && input.size(-1) == input_size_,
          "LSTM: the input must be [{}, {}] or [time, {}], got {}",
          options_.batch_first ? "batch, time" : "time, batch", input_size_, input_size_,
          input.shape());
  require(initial.hidden.defined() == initial.cell.defined(),
          "LSTM: an initial state needs both its hidden and its cell part");
  if (!initial.hidden.defined()) return;
  Shape shape{std::ssize(cells_), hidden_size_};
  if (input.rank() == 3) shape = shape.insert(1, input.size(options_.batch_first ? 0 : 1));
  require(initial.hidden.shape() == shape && initial.cell.shape() == shape,
          "LSTM: for an input of {}, both parts of the initial state must be {}, got {} and {}",
          input.shape(), shape, initial.hidden.shape(), initial.cell.shape());
}

LstmResult LSTM::operator()(const Variable& input, const LstmState& initial,
                            const std::optional<std::vector<int64_t>>& lengths) const {
  const Call call(*this);
  check(input, initial);
  if (input.rank() == 2) {
    const auto batched = [](const Variable& x) { return unsqueeze(x, 1); };
    const auto alone = [](const Variable& x) { return squeeze(x, 1); };
    const LstmResult result = run_padded(batched(input), map_state(initial, batched), lengths);
    return {alone(result.output), map_state(result.state, alone)};
  }
  if (!options_.batch_first) return run_padded(input, initial, lengths);
  const LstmResult result = run_padded(transpose(input, 0, 1), initial, lengths);
  return {transpose(result.output, 0, 1), result.state};
}

LstmResult LSTM::run_padded(const Variable& input, const LstmState& initial,
                            const std::optional<std::vector<int64_t>>& lengths) const {
  const int64_t time = input.size(0);
  const int64_t batch = input.size(1);
  const std::vector<int64_t> ends = lengths.value_or(std::vector<int64_t>(batch, time));
  require(std::ssize(ends) == batch, "LSTM: there are {} lengths for {} sequences", ends.size(),
          batch);
  for (int64_t i = 0; i < batch; ++i) {
    require(ends[i] >= 0 && ends[i] <= time,
            "LSTM: sequence {} has length {}, but the input has {} time steps", i, ends[i], time);
  }
  const TimeSteps steps(ends);
  const Variable rows = reshape(input, {time * batch, input_size_});
  const Shape shape{time, batch, directions() * hidden_size_};
  if (steps.tokens() == time * batch) {
    const LstmResult result = run_packed(rows, steps, initial);
    return {reshape(result.output, shape), result.state};
  }

  const std::vector<int64_t> places = padded_places(steps);
  const LstmResult result = run_packed(index_select(rows, 0, Tensor::from(places)), steps,
                                       pick_sequences(initial, steps.order()));
  const Variable with_zero_row = pad(result.output, {0, 0, 0, 1});
  const Tensor sources = Tensor::from(inverse_of(places, time * batch), {time, batch});
  return {index_select(with_zero_row, 0, sources),
          pick_sequences(result.state, inverse_of(steps.order(), batch))};
}

LstmResult LSTM::run_packed(Variable rows, const TimeSteps& steps, const LstmState& initial) const {
  std::vector<Variable> hiddens;
  std::vector<Variable> cells;
  const auto run = [&](Direction direction) {
    const int64_t i = std::ssize(hiddens);
    const auto own = [i](const Variable& part) { return select(part, 0, i); };
    const auto [output, last] =
        lstm(rows, steps, cells_[i].weights(), map_state(initial, own), direction);
    hiddens.push_back(last.hidden);
    cells.push_back(last.cell);
    return output;
  };
  for (int64_t layer = 0; layer < options_.num_layers; ++layer) {
    if (layer > 0 && training()) rows = dropout(std::move(rows), options_.dropout);
    const Variable forward = run(Direction::kForward);
    rows = options_.bidirectional ? concat({forward, run(Direction::kReverse)}, 1) : forward;
  }
  return {rows, {stack(hiddens), stack(cells)}};
}

}  // namespace tapegrad::nn
