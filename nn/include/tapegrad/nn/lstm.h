#pragma once

#include <optional>
#include <vector>

#include "tapegrad/nn/module.h"
#include "tapegrad/ops/lstm.h"

namespace tapegrad::nn {

struct LstmOptions {
  int64_t num_layers = 1;
  bool bias = true;
  /// The input and the output have the batch before the time axis. States are the same either way.
  bool batch_first = false;
  /// In training, on the output of each layer but the last.
  double dropout = 0;
  bool bidirectional = false;
  /// kRandom is uniform within 1 / sqrt(hidden_size), as in PyTorch.
  Init init = Init::kRandom;
};

/// PyTorch's LSTM, with its parameters: `weight_ih_l0`, `bias_hh_l1_reverse` and so on.
class LSTM : public Module {
 public:
  LSTM(int64_t input_size, int64_t hidden_size, const LstmOptions& options = {});

  /// `input` is [time, batch, input_size], and the output [time, batch, directions * hidden_size].
  /// States are [layers * directions, batch, hidden_size]. All may lack the batch axis.
  ///
  /// With `lengths`, in any order, each sequence ends at its own. Padding is never computed on, and
  /// its output is zero.
  LstmResult operator()(const Variable& input, const LstmState& initial = {},
                        const std::optional<std::vector<int64_t>>& lengths = {}) const;

 private:
  /// The parameters of one direction of one layer.
  struct Cell {
    Variable input_weight;
    Variable hidden_weight;
    Variable input_bias;
    Variable hidden_bias;

    LstmWeights weights() const;
  };

  int64_t directions() const { return options_.bidirectional ? 2 : 1; }
  void check(const Variable& input, const LstmState& initial) const;
  /// On [time, batch, input_size].
  LstmResult run_padded(const Variable& input, const LstmState& initial,
                        const std::optional<std::vector<int64_t>>& lengths) const;
  /// On [tokens, input_size], with states in the order of a step's rows.
  LstmResult run_packed(Variable rows, const TimeSteps& steps, const LstmState& initial) const;

  int64_t input_size_;
  int64_t hidden_size_;
  LstmOptions options_;
  std::vector<Cell> cells_;
};

}  // namespace tapegrad::nn
