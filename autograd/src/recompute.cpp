#include "tapegrad/autograd/recompute.h"

#include <algorithm>
#include <cstring>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/random.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {
namespace {

bool same_bits(const Variable& a, const Variable& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype() &&
         std::memcmp(kernels::contiguous(a.value()).bytes(), kernels::contiguous(b.value()).bytes(),
                     a.value().nbytes()) == 0;
}

}  // namespace

Variable recompute(std::function<Variable()> function) {
  return recompute([function = std::move(function)] { return std::vector{function()}; })[0];
}

std::vector<Variable> recompute(std::function<std::vector<Variable>()> function) {
  Tape* const tape = Tape::current();
  if (tape == nullptr) return function();

  const Tape::Mark start = tape->mark();
  std::vector<Philox> streams;
  std::vector<Variable> results;
  {
    const RandomReplay noting(streams);
    results = function();
  }
  tape->replace_since(start, [function = std::move(function), streams, results]() mutable {
    const RandomReplay replay(streams);
    return std::ranges::equal(function(), results, same_bits);
  });
  return results;
}

}  // namespace tapegrad
