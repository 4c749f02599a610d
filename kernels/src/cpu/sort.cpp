// An element and its position become one unsigned integer that sorts as they do. No two are equal,
// so any algorithm gives the stable order.

#include <hwy/contrib/sort/vqsort.h>

#include <bit>
#include <cmath>
#include <utility>

#include "cpu/cpu_backend.h"
#include "cpu/runs.h"
#include "cpu/tasks.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::kernels {
namespace {

template <class T>
auto rank_of(T x) {
  using Rank = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  constexpr Rank kSign = Rank{1} << (8 * sizeof(Rank) - 1);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Rank>(x) ^ kSign;
  } else {
    const auto bits = std::bit_cast<Rank>(x + 0);  // Which turns -0 into 0.
    return std::isnan(x) ? ~Rank{0} : bits ^ (kSign | (0 - (bits >> 31)));
  }
}

template <class Key>
Key key_of(uint64_t rank, uint64_t position) {
  if constexpr (std::is_same_v<Key, uint64_t>) {
    return rank << 32 | position;
  } else {
    return {.lo = position, .hi = rank};
  }
}

int64_t position_of(uint64_t key) { return static_cast<uint32_t>(key); }
int64_t position_of(hwy::uint128_t key) { return static_cast<int64_t>(key.lo); }

/// Puts the `wanted` smallest keys first, in order.
template <class Key>
void sort_keys(Key* keys, int64_t count, int64_t wanted) {
  constexpr int64_t kFew = 16;
  if (count <= kFew) return std::sort(keys, keys + count);
  if (wanted * kFew <= count) return std::partial_sort(keys, keys + wanted, keys + count);
  thread_local const hwy::Sorter sort;
  sort(keys, count, hwy::SortAscending());
}

template <class T, class Key>
void sort_rows(Order order, const Tensor& x, const Tensor& out) {
  const int64_t width = x.size(1);
  const int64_t wanted = out.size(1);
  const auto* values = reinterpret_cast<const T*>(x.bytes());
  auto* positions = out.mutable_data<int64_t>();
  const uint64_t reversal = order == Order::kAscending ? 0 : ~uint64_t{0};
  constexpr int64_t kStepsForAnElement = 8;
  for_each_task(x.size(0), rows_per_task(width * kStepsForAnElement),
                width * static_cast<int64_t>(sizeof(Key) / sizeof(float)),
                [=](int64_t row, float* scratch) {
                  auto* keys = reinterpret_cast<Key*>(scratch);
                  for (int64_t i = 0; i < width; ++i)
                    keys[i] = key_of<Key>(rank_of(values[row * width + i]) ^ reversal, i);
                  sort_keys(keys, width, wanted);
                  for (int64_t i = 0; i < wanted; ++i)
                    positions[row * wanted + i] = position_of(keys[i]);
                });
}

}  // namespace

void CpuBackend::argsort(Order order, const Tensor& x, const Tensor& out) const {
  const Tensor wide = converted(x, widen(x.dtype()));
  visit_computed(wide.dtype(), [&]<class T>(T) {
    if constexpr (sizeof(T) < 8) {
      if (std::in_range<uint32_t>(x.size(1))) return sort_rows<T, uint64_t>(order, wide, out);
    }
    sort_rows<T, hwy::uint128_t>(order, wide, out);
  });
}

}  // namespace tapegrad::kernels
