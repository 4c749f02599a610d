// A merge sort, with a launch for each level. Each thread finds the place of one element among
// those of the neighbouring run, by bisection.

#include "cuda/arrays.h"
#include "cuda/cuda_backend.h"

namespace tapegrad::kernels::cuda {
namespace {

/// Merges the runs of `run` positions in each row by pairs. Without `from`, a row is as it lies.
template <class T>
__global__ void merge_runs(Order order, Array x, int64_t elements, int64_t width, int64_t run,
                           const int64_t* from, int64_t* to) {
  if (thread_index() >= elements) return;
  const int64_t row = thread_index() / width * width;
  const int64_t place = thread_index() - row;
  const auto position_at = [=](int64_t i) { return from != nullptr ? from[row + i] : i; };
  const auto is_below = [](T a, T b) { return a < b || (!is_nan(a) && is_nan(b)); };
  const int64_t position = position_at(place);
  const T value = load<T>(x, row + position);

  const int64_t neighbour = (place / run ^ 1) * run;
  int64_t low = neighbour;
  int64_t high = smaller(neighbour + run, width);
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    const T other = load<T>(x, row + position_at(middle));
    const bool ties = !is_below(other, value) && !is_below(value, other);
    if (ties ? middle < place : is_below(other, value) == (order == Order::kAscending)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  to[row + place / (2 * run) * 2 * run + place % run + low - neighbour] = position;
}

}  // namespace

void CudaBackend::argsort(Order order, const Tensor& x, const Tensor& out) const {
  const Call call(out.device());
  const int64_t width = x.size(1);
  Tensor sorted;
  for (int64_t run = 1; run == 1 || run < width; run *= 2) {
    const Tensor merged = Tensor::empty(x.shape(), out.options());
    visit_arithmetic(x.dtype(), [&]<class T>(T) {
      call.launch(x.numel(), merge_runs<T>, order, call.in_any(x), x.numel(), width, run,
                  static_cast<const int64_t*>(call.in_any(sorted).data),
                  static_cast<int64_t*>(call.out_any(merged).data));
    });
    sorted = merged;
  }
  copy(sorted.slice(1, 0, out.size(1)), out);
}

}  // namespace tapegrad::kernels::cuda
