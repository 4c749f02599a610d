#pragma once

// Sums over the rows of a matrix, in the launch that computes their terms.
//
// A block sums a piece of the rows, for a tile of the columns. Pieces are added up in groups, and
// then the groups in groups. Whichever block finishes last adds up its group, but always in the
// same order, so the bits repeat.

#include <algorithm>

#include "cuda/threads.h"

namespace tapegrad::kernels::cuda {

constexpr int kMostPieceRows = 32;
/// Gives each thread of a block four columns.
constexpr int64_t kTileColumns = int64_t{4} * kBlockThreads;

/// Up to four elements of a row.
struct Place {
  int64_t column;
  int64_t element;
  int64_t count;

  __device__ Four get(Floats matrix) const { return matrix.four(element, count); }
  __device__ Four get_from_vector(Floats vector) const { return vector.four(column, count); }
  __device__ void set(Floats matrix, const Four& x) const { matrix.set_four(element, count, x); }
};

/// `Count` such sums, each into a vector.
template <int Count>
class ColumnSums {
 public:
  using Terms = Four[Count];

  ColumnSums(Call& call, const Tensor& matrix, int64_t tile_columns, const Tensor (&sums)[Count])
      : rows_(matrix.size(0)),
        width_(matrix.size(1)),
        piece_rows_(std::clamp<int64_t>(rows_ / 256, 8, kMostPieceRows)),
        pieces_(std::max<int64_t>(divide_up(rows_, piece_rows_), 1)),
        tile_columns_(tile_columns),
        tiles_(divide_up(width_, tile_columns)),
        partial_sums_(static_cast<Four*>(call.scratch(pieces_ * Count * fours() * sizeof(Four)))),
        arrivals_(call.counters(pieces_ * tiles_)) {
    for (int i = 0; i < Count; ++i) sums_[i] = call.out_floats(sums[i]);
  }

  int64_t threads() const { return pieces_ * tiles_ * kBlockThreads; }

  __device__ int64_t first_row() const { return piece() * piece_rows_; }
  __device__ int64_t end_row() const { return smaller(first_row() + piece_rows_, rows_); }

  /// Calls `compute(row, place, terms)` on the block's share. All its threads must make this call.
  template <class Compute>
  __device__ void add_up(Compute compute) const {
    sum_into(piece(), pieces_ == 1, [&](int64_t column, Terms& totals) {
#pragma unroll 4
      for (int64_t row = first_row(); row < end_row(); ++row) {
        Terms terms;
        compute(row, Place{column, row * width_ + column, width_ - column}, terms);
        add(terms, totals);
      }
    });

    // A group's sum takes the place of its first member's.
    for (int64_t step = 1; step < pieces_; step *= kGroup) {
      const int64_t first = piece() / (step * kGroup) * (step * kGroup);
      const int64_t members = smaller(divide_up(pieces_ - first, step), int64_t{kGroup});
      // No piece is the second member of two groups, so its number can serve as the counter's.
      if (members > 1 && !arrives_last(arrivals_ + (first + step) * tiles_ + tile(), members))
        return;
      sum_into(first, step * kGroup >= pieces_, [&](int64_t column, Terms& totals) {
#pragma unroll 4
        for (int64_t member = 0; member < members; ++member) {
          Terms terms;
          for (int i = 0; i < Count; ++i)
            terms[i] = read_past_cache(partial_sum(first + member * step, i, column));
          add(terms, totals);
        }
      });
    }
  }

 private:
  static constexpr int64_t kGroup = 16;

  __host__ __device__ int64_t fours() const { return divide_up(width_, 4); }
  __device__ int64_t piece() const { return blockIdx.x / static_cast<unsigned>(tiles_); }
  __device__ int64_t tile() const { return blockIdx.x % static_cast<unsigned>(tiles_); }

  __device__ Four* partial_sum(int64_t piece, int i, int64_t column) const {
    return partial_sums_ + (piece * Count + i) * fours() + column / 4;
  }

  /// Writes what `sum(column, totals)` finds for this thread's columns.
  template <class Sum>
  __device__ void sum_into(int64_t piece, bool is_final, Sum sum) const {
    const int64_t end = smaller((tile() + 1) * tile_columns_, width_);
    for (int64_t column = tile() * tile_columns_ + int64_t{4} * threadIdx.x; column < end;
         column += kTileColumns) {
      Terms totals = {};
      sum(column, totals);
      for (int i = 0; i < Count; ++i) {
        if (is_final) {
          sums_[i].set_four(column, width_ - column, totals[i]);
        } else {
          *partial_sum(piece, i, column) = totals[i];
        }
      }
    }
  }

  __device__ static void add(const Terms& terms, Terms& totals) {
    for (int i = 0; i < Count; ++i) {
      for (int k = 0; k < 4; ++k) totals[i][k] += terms[i][k];
    }
  }

  /// If so, the block can read what the others wrote before, and the counter is zero again.
  __device__ static bool arrives_last(unsigned* counter, int64_t blocks) {
    __shared__ bool is_last;
    const auto last = static_cast<unsigned>(blocks - 1);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) {
      is_last = atomicInc(counter, last) == last;
      __threadfence();
    }
    __syncthreads();
    return is_last;
  }

  /// The first-level cache does not see the writes of other multiprocessors.
  __device__ static Four read_past_cache(const Four* address) {
    const float4 x = __ldcg(reinterpret_cast<const float4*>(address));
    return {{x.x, x.y, x.z, x.w}};
  }

  int64_t rows_;
  int64_t width_;
  int64_t piece_rows_;
  int64_t pieces_;
  int64_t tile_columns_;
  int64_t tiles_;
  Four* partial_sums_;  // [pieces, Count, fours]
  unsigned* arrivals_;  // [pieces, tiles]
  Floats sums_[Count];
};

}  // namespace tapegrad::kernels::cuda
