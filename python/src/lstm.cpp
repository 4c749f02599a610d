// The engine's LSTM, which tapegrad/nn/lstm.py wraps.

#include "tapegrad/nn/lstm.h"

#include "bindings.h"

namespace tapegrad::python {

void bind_lstm(py::module_& module) {
  using Pair = std::pair<Variable, Variable>;
  py::class_<nn::LSTM, nn::Module>(module, "LSTM")
      .def(py::init([](int64_t input_size, int64_t hidden_size, int64_t num_layers, bool bias,
                       bool batch_first, double dropout, bool bidirectional) {
             return std::make_unique<nn::LSTM>(
                 input_size, hidden_size,
                 nn::LstmOptions{num_layers, bias, batch_first, dropout, bidirectional});
           }),
           "input_size"_a, "hidden_size"_a, "num_layers"_a, "bias"_a, "batch_first"_a, "dropout"_a,
           "bidirectional"_a)
      .def(
          "forward",
          [](const nn::LSTM& layers, const Variable& input, const std::optional<Pair>& initial,
             const std::optional<std::vector<int64_t>>& lengths) {
            const auto [hidden, cell] = initial.value_or(Pair());
            const LstmResult result = layers(input, {hidden, cell}, lengths);
            return std::pair(result.output, Pair(result.state.hidden, result.state.cell));
          },
          "input"_a, "hx"_a, "lengths"_a, kComputes);
}

}  // namespace tapegrad::python
