#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/tensors.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::testing {

using Inputs = std::vector<Variable>;
using Call = std::function<Variable(const Inputs&)>;

/// A call on random inputs of the given shapes, with elements from `low` to `high`.
struct Sample {
  std::vector<Shape> shapes;
  Call call;
  double low = -2;
  double high = 2;
};

/// A call whose answer was worked out by hand or by PyTorch. The backends share the code above the
/// seam, so comparing them with each other cannot check that.
struct KnownAnswer {
  std::vector<Tensor> inputs;
  Call call;
  Tensor expected;
};

/// A call on inputs of the given shapes that must fail with `message` in its error.
struct Refusal {
  std::vector<Shape> shapes;
  Call call;
  std::string message;
};

/// Everything that the tests know about one op. op_test.cpp does the rest: it runs each sample
/// contiguous and strided, through the gradient check and on each backend.
struct OpRecord {
  std::string name;
  std::vector<Sample> samples;
  std::vector<KnownAnswer> answers;
  std::vector<Refusal> refusals;
};

using OpRecords = std::vector<OpRecord>;

OpRecords elementwise_records();
OpRecords reduction_records();
OpRecords shape_records();
OpRecords indexing_records();
OpRecords loss_records();
OpRecords product_records();
OpRecords network_records();
OpRecords sequence_records();
OpRecords recurrent_records();

/// The call `expression`, in which the inputs are x[0], x[1] and so on.
#define CALL(...) [=](const Inputs& x) -> Variable { return __VA_ARGS__; }

}  // namespace tapegrad::testing
