#include "tapegrad/autograd/record.h"

#include "tapegrad/core/require.h"

namespace tapegrad {

Saved::Saved(Tensor tensor)
    : tensor_(std::move(tensor)), version_(tensor_.defined() ? tensor_.storage()->version() : 0) {
  note_read(tensor_);
}

const Tensor& Saved::operator*() const {
  require<Error>(!tensor_.defined() || tensor_.storage()->version() == version_,
                 "backward needs a tensor of {} that was changed after the forward pass used it; "
                 "run backward first, or change a copy",
                 tensor_.shape());
  return tensor_;
}

void report(const Op& op, std::span<const Variable> inputs, std::span<const Variable> outputs) {
  const auto values_of = [](std::span<const Variable> variables) {
    std::vector<Tensor> values;
    for (const Variable& x : variables) values.push_back(x.defined() ? x.value() : Tensor());
    return values;
  };
  op.finish(values_of(inputs), values_of(outputs));
}

std::vector<Variable> record_outputs(const Op& op, const std::vector<Tensor>& outputs,
                                     std::span<const Variable> inputs, Tape::Backward backward) {
  std::vector<Variable> results(outputs.begin(), outputs.end());
  note_reads(inputs);
  if (wants_grad(inputs)) Tape::current()->append(op.name(), results, inputs, std::move(backward));
  if (op.observed()) report(op, inputs, results);
  return results;
}

Variable record_constant(const Op& op, Tensor output, std::initializer_list<Variable> inputs) {
  Variable result(std::move(output));
  note_reads(inputs);
  if (op.observed()) report(op, inputs, {&result, 1});
  return result;
}

}  // namespace tapegrad
