#include "support/tensors.h"

#include <cmath>

namespace tapegrad::testing {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

AssertionResult all_close(const Tensor& actual, const Tensor& expected, double rtol, double atol) {
  if (actual.shape() != expected.shape()) {
    return AssertionFailure() << "the shape is " << to_string(actual.shape()) << ", not "
                              << to_string(expected.shape());
  }
  const Values got = actual.to_vector<double>();
  const Values want = expected.to_vector<double>();
  for (size_t i = 0; i < got.size(); ++i) {
    const bool close = std::isfinite(want[i])
                           ? std::abs(got[i] - want[i]) <= atol + rtol * std::abs(want[i])
                           : got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i]));
    if (!close) {
      return AssertionFailure() << "element " << i << " of " << to_string(actual.shape()) << " is "
                                << got[i] << ", not " << want[i];
    }
  }
  return AssertionSuccess();
}

AssertionResult identical(const Tensor& actual, const Tensor& expected) {
  if (actual.dtype() != expected.dtype()) {
    return AssertionFailure() << "the dtype is " << to_string(actual.dtype()) << ", not "
                              << to_string(expected.dtype());
  }
  return all_close(actual, expected, 0, 0);
}

AssertionResult identical(const NamedTensors& actual, const NamedTensors& expected) {
  if (actual.size() != expected.size()) {
    return AssertionFailure() << "there are " << actual.size() << " tensors, not "
                              << expected.size();
  }
  for (const auto& [name, tensor] : expected) {
    if (!actual.contains(name)) return AssertionFailure() << name << " is missing";
    if (AssertionResult same = identical(actual.at(name), tensor); !same)
      return same << " in " << name;
  }
  return AssertionSuccess();
}

}  // namespace tapegrad::testing
