#include "tapegrad/autograd/record.h"

#include <utility>

#include "tapegrad/core/require.h"

namespace tapegrad {

Saved::Saved(Tensor tensor) {
  if (!tensor.defined()) return;
  note_read(tensor);
  if (const auto recipe = tensor.storage()->recipe()) {
    rebuild_ = [recipe, options = tensor.options(), shape = tensor.shape(),
                strides = tensor.strides(), offset = tensor.offset()] {
      const std::shared_ptr<Storage> storage = (*recipe)();
      return Tensor::on(storage, {storage->bytes() / size_of(options.dtype)}, options)
          .as_strided(shape, strides, offset);
    };
    return;
  }
  version_ = tensor.storage()->version();
  tensor_ = std::move(tensor);
}

const Tensor& Saved::operator*() const {
  if (rebuild_) {
    tensor_ = std::exchange(rebuild_, nullptr)();
    version_ = tensor_.storage()->version();
  }
  require<Error>(!tensor_.defined() || tensor_.storage()->version() == version_,
                 "backward needs a tensor of {} that was changed after the forward pass used it; "
                 "run backward first, or change a copy",
                 tensor_.shape());
  return tensor_;
}

std::shared_ptr<const Storage::Recipe> offer_recipe(const Tensor& result,
                                                    std::function<Tensor()> compute) {
  if (Tape::current() == nullptr) return nullptr;
  auto recipe = std::make_shared<const Storage::Recipe>(
      [compute = std::move(compute)] { return compute().storage(); });
  result.storage()->set_recipe(recipe);
  return recipe;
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
