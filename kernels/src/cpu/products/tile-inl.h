// The loops around every micro-kernel. An `Arithmetic` says what a tile's 32-bit words hold:
//
//     kHeader                      words at the start of each packed line that are not factors
//     start(header)                a vector of sums, given its columns' place in a strip
//     add(sums, left, right)       with one word of the left operand and a vector of the right
//     add_row(sums, left, a, b)    optional: the same for a row of two vectors
//     finish(sums, left, right)    as floats, given the headers of its row and its columns

#if defined(TAPEGRAD_CPU_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_TILE_INL_H
#undef TAPEGRAD_CPU_TILE_INL_H
#else
#define TAPEGRAD_CPU_TILE_INL_H
#endif

#include <utility>

#include "cpu/products/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// A tile of results. The loops over it are unrolled, so that it lives in registers.
template <class Arithmetic, int Rows, int Vectors>
class Sums {
 public:
  HWY_INLINE Sums(const float* tile, const float* strip, const Destination& out)
      : tile_(tile), strip_(strip), out_(out) {
#pragma GCC unroll 24
    for (int n = 0; n < Rows * Vectors; ++n) {
      sums_[n] = Arithmetic::start(strip + n % Vectors * kLanes);
      prefetch(out.data + n / Vectors * out.stride + n % Vectors * kLanes);
    }
  }

  /// Adds the outer product of a column of the left operand and a row of a strip.
  HWY_INLINE void add(const float* column, int64_t stride, const float* row) {
    if constexpr (Vectors == 2 && requires { &Arithmetic::add_row; }) {
#pragma GCC unroll 6
      for (int i = 0; i < Rows; ++i) {
        Arithmetic::add_row(&sums_[2 * i], splat(column[i * stride]), hn::LoadU(kTag, row),
                            hn::LoadU(kTag, row + kLanes));
      }
    } else {
#pragma GCC unroll 24
      for (int n = 0; n < Rows * Vectors; ++n) {
        sums_[n] = Arithmetic::add(sums_[n], splat(column[n / Vectors * stride]),
                                   hn::LoadU(kTag, row + n % Vectors * kLanes));
      }
    }
  }

  HWY_INLINE void store() const {
#pragma GCC unroll 24
    for (int n = 0; n < Rows * Vectors; ++n) {
      const Destination at = out_.from(n / Vectors, n % Vectors * kLanes);
      const Floats sum =
          Arithmetic::finish(sums_[n], tile_ + n / Vectors, strip_ + n % Vectors * kLanes);
      hn::StoreU(out_.addend != nullptr ? sum + hn::LoadU(kTag, at.addend) : sum, kTag, at.data);
    }
  }

 private:
  const float* tile_;
  const float* strip_;
  Destination out_;
  std::array<decltype(Arithmetic::start(nullptr)), size_t{Rows} * Vectors> sums_;
};

/// One of Tiles, and the memory to fetch while it is multiplied: from `ahead` on, `pace` elements
/// for each kUnrolled of its columns.
struct PackedTile {
  static constexpr int64_t kUnrolled = 4;

  const float* data;
  int64_t rows;
  int64_t columns;
  const float* ahead;
  int64_t pace;
};

template <class Arithmetic, int Rows, int Vectors>
void multiply_tile(const Matrix& a, const float* strip, const Destination& out) {
  Sums<Arithmetic, Rows, Vectors> sums(a.data, strip, out);
  const float* column = a.data;
  const float* const end = strip + a.columns * kTileColumns;
#pragma GCC unroll 2
  for (; strip != end; strip += kTileColumns, column += a.column_stride) {
    sums.add(column, a.row_stride, strip);
  }
  sums.store();
}

template <class Arithmetic, int Rows, int Vectors>
void multiply_tile(const PackedTile& a, const float* strip, const Destination& out) {
  constexpr int64_t kUnrolled = PackedTile::kUnrolled;
  Sums<Arithmetic, Rows, Vectors> sums(a.data, strip, out);
  const float* column = a.data + Arithmetic::kHeader * kTileRows;
  strip += Arithmetic::kHeader * kTileColumns;
  const float* ahead = a.ahead;
  int64_t left = a.columns - Arithmetic::kHeader;
  for (; left >= kUnrolled; left -= kUnrolled, ahead += a.pace) {
    // Half of what these steps read: two tiles can fetch a strip between them.
#pragma GCC unroll 8
    for (int64_t i = 0; i < kUnrolled * kTileColumns / 2; i += kCacheLine) {
      __builtin_prefetch(ahead + i, /*write=*/0, /*second-level cache*/ 2);
    }
#pragma GCC unroll 4
    for (int k = 0; k < kUnrolled; ++k, strip += kTileColumns, column += kTileRows) {
      sums.add(column, 1, strip);
    }
  }
  for (; left > 0; --left, strip += kTileColumns, column += kTileRows) sums.add(column, 1, strip);
  sums.store();
}

template <class Arithmetic, class Left, size_t... Index>
constexpr auto tile_kernels(std::index_sequence<Index...> /*sizes*/) {
  using Kernel = void (*)(const Left&, const float*, const Destination&);
  return std::array{
      Kernel{multiply_tile<Arithmetic, 1 + Index / kTileVectors, 1 + Index % kTileVectors>}...};
}

/// Any tile up to the full size.
template <class Arithmetic, class Left>
HWY_INLINE void multiply_any_tile(const Left& a, const float* strip, int64_t columns,
                                  const Destination& out) {
  static constexpr auto kKernels =
      tile_kernels<Arithmetic, Left>(std::make_index_sequence<kTileRows * kTileVectors>());
  const auto kernel = kKernels[(a.rows - 1) * kTileVectors + (columns - 1) / kLanes];
  if (columns % kLanes == 0) return kernel(a, strip, out);

  std::array<float, kTileRows * kTileColumns> whole;
  kernel(a, strip, {whole.data(), kTileColumns});
  for (int64_t i = 0; i < a.rows; ++i) {
    const Destination row = out.from(i, 0);
    for_each_vector(columns, [&](Lanes at) HWY_ATTR {
      const Floats sum = hn::LoadU(kTag, whole.data() + i * kTileColumns + at.index);
      at.store(row.addend != nullptr ? sum + at.load(row.addend) : sum, row.data);
    });
  }
}

/// The strip stays and `a` streams, which moves fewer bytes for each multiply-add. Each tile
/// fetches its share of the next strip, and takes a step of `lookahead`.
template <class Arithmetic>
void multiply_packed(const Tiles& a, const Strips& b, const Destination& out,
                     Lookahead& lookahead) {
  const int64_t pace =
      divide_up(PackedTile::kUnrolled * kTileColumns, divide_up(a.rows, kTileRows));
  for (int64_t j = 0; j < b.columns; j += kTileColumns) {
    const bool jumps = b.following != nullptr && j + kTileColumns >= b.columns;
    const float* ahead = jumps ? b.following : b.at(j + kTileColumns);
    for (int64_t i = 0; i < a.rows; i += kTileRows) {
      lookahead.step();
      const Tiles tile = a.some_rows(i, kTileRows);
      multiply_any_tile<Arithmetic>(PackedTile{tile.data, tile.rows, tile.columns, ahead, pace},
                                    b.at(j), std::min(kTileColumns, b.columns - j), out.from(i, j));
      ahead += pace * (a.columns / PackedTile::kUnrolled);
    }
  }
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
