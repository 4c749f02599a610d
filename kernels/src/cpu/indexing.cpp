#include <utility>

#include "cpu/cpu_backend.h"
#include "cpu/tiling.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::kernels {
namespace {

/// Pairs each pick with the element of the table that its index names.
class Lookup {
 public:
  /// The walk follows the memory of `written`, which is the picks or the table.
  Lookup(const Tensor& picks, int axis, const Tensor& index, const Tensor& table,
         const Tensor& written)
      : across_(table.strides().with(axis, 0)),
        tiling_(picks.shape(),
                std::array{&written.strides(), &picks.strides(), &index.strides(),
                           &std::as_const(across_)},
                kTileElements),
        index_(index.data<int64_t>()),
        along_(table.stride(axis)) {}

  const Tiling& tiling() const { return tiling_; }

  /// Calls `visit(pick, element of the table)` for tiles `begin` to `end`.
  template <class Pick, class Element, class Visit>
  void for_each(int64_t begin, int64_t end, Pick* picks, Element* table, Visit visit) const {
    tiling_.for_each(begin, end, [=, this, along = along_](Tiling::Tile tile) {
      Steps pick_steps = tiling_.steps(1);
      Steps index_steps = tiling_.steps(2);
      Steps table_steps = tiling_.steps(3);
      const auto takes_whole_rows = [&] {
        return index_steps.column == 0 && pick_steps.column == 1 && table_steps.column == 1;
      };
      if (tile.columns < kFewColumns && tile.rows > tile.columns && !takes_whole_rows()) {
        std::swap(tile.rows, tile.columns);
        pick_steps = pick_steps.transposed();
        index_steps = index_steps.transposed();
        table_steps = table_steps.transposed();
      }
      const bool whole_rows = takes_whole_rows();
      const bool one_line =
          index_steps.column == 1 && pick_steps.column == 1 && table_steps.column == 0;
      Pick* pick = picks + tile.first[1];
      const int64_t* index = index_ + tile.first[2];
      Element* line = table + tile.first[3];
      for (int64_t row = 0; row < tile.rows; ++row) {
        if (whole_rows) {
          Element* named = line + *index * along;
#pragma omp simd
          for (int64_t i = 0; i < tile.columns; ++i) visit(pick[i], named[i]);
        } else if (index_steps.column == 0) {
          Element* named = line + *index * along;
#pragma GCC unroll 4
          for (int64_t i = 0; i < tile.columns; ++i)
            visit(pick[i * pick_steps.column], named[i * table_steps.column]);
        } else if (one_line) {
#pragma GCC unroll 4
          for (int64_t i = 0; i < tile.columns; ++i) visit(pick[i], line[index[i] * along]);
        } else {
#pragma GCC unroll 2
          for (int64_t i = 0; i < tile.columns; ++i) {
            visit(pick[i * pick_steps.column],
                  line[i * table_steps.column + index[i * index_steps.column] * along]);
          }
        }
        pick += pick_steps.row;
        index += index_steps.row;
        line += table_steps.row;
      }
    });
  }

 private:
  static constexpr int64_t kTileElements = 2048;
  static constexpr int64_t kFewColumns = 16;

  Strides across_;
  Tiling tiling_;
  const int64_t* index_;
  int64_t along_;
};

/// Calls `visitor(T{})` with an integer type that has the size of `dtype`.
template <class Visitor>
void visit_bits(DType dtype, const Visitor& visitor) {
  if (size_of(dtype) == 1) return visitor(uint8_t{});
  if (size_of(dtype) == 2) return visitor(uint16_t{});
  if (size_of(dtype) == 4) return visitor(uint32_t{});
  return visitor(uint64_t{});
}

void scatter_in_order(Write write, const Tensor& picks, int axis, const Tensor& index,
                      const Tensor& table, std::byte* first) {
  const Lookup lookup(picks, axis, index, table, table);
  const auto for_each = [&]<class T>(T, auto visit) {
    lookup.for_each(0, lookup.tiling().count(), reinterpret_cast<const T*>(picks.bytes()),
                    reinterpret_cast<T*>(first), visit);
  };
  if (write == Write::kOverwrite) {
    return visit_bits(table.dtype(), [&]<class T>(T zero) {
      for_each(zero, [](T pick, T& element) { element = pick; });
    });
  }
  visit_dtype(table.dtype(), [&]<class T>(T zero) {
    // Integers wrap around, which only unsigned arithmetic may do.
    using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    for_each(zero, [](T pick, T& element) { element = T(static_cast<Sum>(element) + pick); });
  });
}

}  // namespace

void CpuBackend::gather(const Tensor& table, int axis, const Tensor& index,
                        const Tensor& picks) const {
  const Lookup lookup(picks, axis, index, table, picks);
  visit_bits(picks.dtype(), [&]<class T>(T) {
    auto* results = reinterpret_cast<T*>(picks.mutable_bytes());
    parallel_for(lookup.tiling().count(), lookup.tiling().grain(), [&](int64_t begin, int64_t end) {
      lookup.for_each(begin, end, results, reinterpret_cast<const T*>(table.bytes()),
                      [](T& pick, T element) { pick = element; });
    });
  });
}

void CpuBackend::scatter(Write write, const Tensor& picks, int axis, const Tensor& index,
                         const Tensor& table) const {
  // Threads divide another axis, so repeated indices never race and always come in the same order.
  int divided = -1;
  for (int other = 0; other < table.rank(); ++other) {
    if (other == axis || table.size(other) < 2) continue;
    if (divided < 0 || table.stride(other) > table.stride(divided)) divided = other;
  }
  std::byte* const first = table.mutable_bytes();
  if (divided < 0 || picks.numel() < 2 * kGrain)
    return scatter_in_order(write, picks, axis, index, table, first);

  constexpr int64_t kNarrowestShare = 128;
  const int64_t step = table.stride(divided);
  const int64_t share =
      round_up(divide_up(table.size(divided), num_threads()), divide_up(kNarrowestShare, step));
  parallel_for(table.size(divided), share, [&](int64_t begin, int64_t end) {
    const auto part = [&](const Tensor& x) { return x.slice(divided, begin, end); };
    scatter_in_order(write, part(picks), axis, part(index), part(table),
                     first + begin * step * size_of(table.dtype()));
  });
}

void CpuBackend::gather_rows(const Tensor& table, const Tensor& ids, const Tensor& out) const {
  gather(table, 0, index_along(0, ids, out.shape()), out);
}

void CpuBackend::scatter_add_rows(const Tensor& rows, const Tensor& ids,
                                  const Tensor& table) const {
  constexpr int64_t kWideRow = 64;
  const int64_t width = rows.size(1);
  if (table.dtype() != DType::kFloat32 || width < kWideRow || rows.numel() < 2 * kGrain)
    return scatter(Write::kAccumulate, rows, 0, index_along(0, ids, rows.shape()), table);

  // Threads divide the table's rows, and so share no cache line.
  auto* const sums = table.mutable_data<float>();
  const int64_t share = divide_up(table.size(0), num_threads());
  parallel_for(table.size(0), share, [&](int64_t begin, int64_t end) {
    const auto* row = rows.data<float>();
    for (const int64_t id : std::span(ids.data<int64_t>(), ids.numel())) {
      if (id >= begin && id < end) {
        float* const sum = sums + id * width;
#pragma omp simd
        for (int64_t i = 0; i < width; ++i) sum[i] += row[i];
      }
      row += width;
    }
  });
}

}  // namespace tapegrad::kernels
