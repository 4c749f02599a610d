// Each line is rounded in passes over a copy that is in cache. No step depends on the order of a
// float sum, or on a fused multiply-add, so every instruction set gets the same integers.

#include <bit>

#define HWY_TARGET_INCLUDE "cpu/products/rounding.cpp"
#include <hwy/foreach_target.h>

#include "cpu/products/format-inl.h"
#include "cpu/products/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

namespace {

enum class Side { kLeft, kRight };

/// Adding this rounds a float to the nearest integer, whose two's complement is then in the low
/// bits.
constexpr float kRounder = 0x1.8p23F;
/// A line's scale stays finite, and its reciprocal a normal number.
constexpr float kSmallestPeak = 1e-33F;

HWY_INLINE Ints set(int32_t x) { return hn::Set(kInts, x); }
HWY_INLINE Floats as_words(Ints x) { return hn::BitCast(kTag, x); }

/// Numbers on their way into words: for each place in a word, a run of `count` vectors. The lanes
/// are all one line's, or each a line's own.
struct Runs {
  const float* data;
  int64_t count;
  bool is_one_line;

  HWY_INLINE Floats at(int64_t vector) const { return hn::LoadU(kTag, data + vector * kLanes); }
  HWY_INLINE Ints largest(Ints x) const { return is_one_line ? hn::MaxOfLanes(kInts, x) : x; }
  /// It wraps around. By halves, since AVX-512's own sum ends in a signed addition, which may not.
  HWY_INLINE Ints total(Ints x) const {
    if (!is_one_line) return x;
    constexpr hn::Half<std::decay_t<decltype(kInts)>> kHalf;
    return set(
        hn::GetLane(hn::SumOfLanes(kHalf, hn::LowerHalf(kHalf, x) + hn::UpperHalf(kHalf, x))));
  }
};

/// Compared as integers, a NaN is the largest magnitude of all.
HWY_INLINE Floats peak_of(const Runs& runs, int64_t vectors) {
  Ints even = set(std::bit_cast<int32_t>(kSmallestPeak));
  Ints odd = even;
  for (int64_t i = 0; i < vectors; i += 2) {
    even = hn::Max(even, bits_of(hn::Abs(runs.at(i))));
    odd = hn::Max(odd, bits_of(hn::Abs(runs.at(i + 1))));
  }
  return as_words(runs.largest(hn::Max(even, odd)));
}

/// Two lines whose Euclidean norms are below 46,340 have no partial sum past 2^31, by
/// Cauchy-Schwarz. The norm is taken of the line rounded to 11 bits, whose squares add up exactly
/// and cannot underflow. Either rounding changes a norm by at most half the root of
/// kLongestRounded.
HWY_INLINE Floats int16_scale(const Runs& runs, int64_t vectors, Floats peak) {
  const Floats coarse = splat(1023) / peak;
  Ints squares = set(0);
  for (int64_t i = 0; i < vectors; ++i) {
    const Ints x = bits_of(runs.at(i) * coarse + splat(kRounder)) - bits_of(splat(kRounder));
    squares = squares + x * x;
  }
  const Floats norm = hn::Sqrt(hn::ConvertTo(kTag, runs.total(squares))) + splat(17);
  return coarse * hn::Min(splat(32), splat(46300) / norm);
}

struct Header {
  Floats unit;
  Floats first_sum;
};

/// Writes `runs.count` vectors of words, `step` apart. Meanwhile it fetches as much from `ahead`
/// on.
template <int PerWord>
HWY_INLINE Header round_runs(const Runs& runs, const Rounding& rounding, Side side, float* out,
                             int64_t step, const float* ahead) {
  constexpr int kBits = 32 / PerWord;
  const int64_t vectors = PerWord * runs.count;
  const Floats peak = peak_of(runs, vectors);
  const Floats scale = rounding.is_int16 ? int16_scale(runs, vectors, peak) : splat(127) / peak;
  const bool is_unsigned = PerWord == 4 && side == Side::kLeft;
  const Ints offsets = set(is_unsigned ? std::bit_cast<int32_t>(0x80808080U) : 0);

  Ints sum = set(0);
  for (int64_t i = 0; i < runs.count; ++i) {
    const auto number = [&]<int Place>() HWY_ATTR {
      prefetch(ahead + (i * PerWord + Place) * kLanes);
      const Ints rounded = bits_of(runs.at(Place * runs.count + i) * scale + splat(kRounder));
      if constexpr (PerWord == 4) sum = sum + rounded;
      return hn::ShiftLeft<Place * kBits>(Place == PerWord - 1 ? rounded
                                                               : rounded & set((1 << kBits) - 1));
    };
    Ints word = number.template operator()<0>() | number.template operator()<1>();
    if constexpr (PerWord == 4)
      word = word | number.template operator()<2>() | number.template operator()<3>();
    hn::StoreU(as_words(word ^ offsets), kTag, out + i * step);
  }

  sum = runs.total(sum - set(static_cast<int32_t>(vectors)) * bits_of(splat(kRounder)));
  // The transform makes each line 8 times as long. The last term is NaN unless the line is finite.
  return {splat(rounding.rotates ? 0.125F : 1) / scale + peak * splat(0),
          as_words(PerWord == 4 ? sum * set(-128) : set(0))};
}

HWY_INLINE Header round_runs(const Runs& runs, const Rounding& rounding, Side side, float* out,
                             int64_t step, const float* ahead) {
  return rounding.packs_bytes ? round_runs<4>(runs, rounding, side, out, step, ahead)
                              : round_runs<2>(runs, rounding, side, out, step, ahead);
}

/// Each lane with the one `Distance` away: their sum in the lower, and their difference in the
/// upper.
template <int Distance>
HWY_INLINE Floats butterfly(Floats x) {
  const Ints lanes = hn::Iota(kInts, 0);
  const Floats signs =
      hn::IfThenElse(hn::RebindMask(kTag, (lanes & set(Distance)) == set(0)), splat(1), splat(-1));
  // A product with 1 or -1 is exact, whether it is fused or not.
  return hn::MulAdd(x, signs,
                    hn::TableLookupLanes(x, hn::IndicesFromVec(kTag, lanes ^ set(Distance))));
}

/// The Hadamard transform of kRotationLength numbers, from neighbours up to halves.
HWY_INLINE void rotate(const float* from, float* to) {
  constexpr int kVectors = kRotationLength / kLanes;
  std::array<Floats, kVectors> x;
#pragma GCC unroll 16
  for (int i = 0; i < kVectors; ++i) {
    x[i] = butterfly<2>(butterfly<1>(hn::LoadU(kTag, from + i * kLanes)));
    if constexpr (kLanes > 4) x[i] = butterfly<4>(x[i]);
    if constexpr (kLanes > 8) x[i] = butterfly<8>(x[i]);
  }
#pragma GCC unroll 4
  for (int distance = 1; distance < kVectors; distance *= 2) {
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) {
      if ((i & distance) != 0) continue;
      const Floats lower = x[i];
      x[i] = lower + x[i | distance];
      x[i | distance] = lower - x[i | distance];
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < kVectors; ++i) hn::StoreU(x[i], kTag, to + i * kLanes);
}

/// The row of words, with room for a whole last vector. It is odd in cache lines, for the sake of
/// the transposition that follows.
int64_t row_stride_of(int64_t words) {
  return (divide_up(words + kLanes, kCacheLine) | 1) * kCacheLine;
}

/// For lines that are contiguous.
Matrix round_rows(const Matrix& lines, const Rounding& rounding, Side side, float* scratch) {
  const int64_t words = rounding.words(lines.columns);
  const int64_t run = words - kRoundedHeader;
  const int64_t padded_run = round_up(run, kLanes);
  const int64_t stride = row_stride_of(words);
  // Zeros pad the end of a line, and each run that is not a whole number of vectors.
  float* const copy = scratch + kMaxLinesPacked * stride;
  const int64_t padded_length = rounding.per_word() * padded_run;
  std::fill_n(copy, padded_length, 0.0F);

  for (int64_t i = 0; i < lines.rows; ++i) {
    const float* line = lines.at(i, 0);
    if (rounding.rotates) {  // Its runs are whole vectors.
      const int64_t whole = lines.columns / kRotationLength * kRotationLength;
      for (int64_t k = 0; k < whole; k += kRotationLength) rotate(line + k, copy + k);
      if (whole < lines.columns) {
        std::array<float, kRotationLength> last{};
        std::copy(line + whole, line + lines.columns, last.data());
        rotate(last.data(), copy + whole);
      }
      line = copy;
    } else if (padded_length != lines.columns) {
      for (int64_t k = 0, place = 0; k < lines.columns; k += run, ++place) {
        std::copy_n(line + k, std::min(run, lines.columns - k), copy + place * padded_run);
      }
      line = copy;
    }
    float* const out = scratch + i * stride;
    const Header header = round_runs({line, padded_run / kLanes, /*is_one_line=*/true}, rounding,
                                     side, out + kRoundedHeader, kLanes, lines.at(i + 2, 0));
    out[0] = hn::GetLane(header.unit);
    out[1] = hn::GetLane(header.first_sum);
  }
  return {scratch, lines.rows, words, stride};
}

/// For lines that lie side by side, as the columns of a row-major matrix do. Their words lie so
/// too, in groups of `width` lines.
void round_columns(const Matrix lines, const Rounding& rounding, Side side, float* out,
                   int64_t width, float* copy) {
  const int64_t words = rounding.words(lines.columns);
  const int64_t run = words - kRoundedHeader;
  const int64_t padded_length = rounding.per_word() * run;
  // For each vector of lines, all their numbers in one piece.
  const int64_t piece = padded_length | 1;
  for (int64_t k = 0; k < lines.columns; ++k) {
    const float* numbers = lines.at(0, k);
    for_each_vector(lines.rows, [=](Lanes at) HWY_ATTR {
      prefetch(numbers + at.index + 16 * lines.column_stride);
      hn::StoreU(at.load(numbers), kTag, copy + at.index * piece + k * kLanes);
    });
  }
  for (int64_t i = 0; i < lines.rows; i += kLanes) {
    float* const numbers = copy + i * piece;
    std::fill(numbers + lines.columns * kLanes, numbers + padded_length * kLanes, 0.0F);
    float* const first = out + i / width * width * words + i % width;
    const Header header =
        round_runs({numbers, run, /*is_one_line=*/false}, rounding, side,
                   first + kRoundedHeader * width, width, numbers + kLanes * piece);
    hn::StoreU(header.unit, kTag, first);
    hn::StoreU(header.first_sum, kTag, first + width);
  }
}

bool are_contiguous(const Matrix& lines) { return lines.column_stride == 1 || lines.columns <= 1; }

}  // namespace

int64_t rounding_scratch_size(const Rounding& rounding, int64_t length) {
  return kMaxLinesPacked * (row_stride_of(rounding.words(length)) + length + 2 * kCacheLine);
}

Tiles round_to_tiles(const Matrix& block, const Rounding& rounding, float* out, float* scratch) {
  if (are_contiguous(block))
    return pack_tiles(round_rows(block, rounding, Side::kLeft, scratch), out);
  const int64_t words = rounding.words(block.columns);
  const int64_t width = round_up(block.rows, kLanes);
  round_columns(block, rounding, Side::kLeft, scratch, width, scratch + width * words);
  return pack_tiles({scratch, block.rows, words, 1, width}, out);
}

Strips round_to_strips(const Matrix& block, const Rounding& rounding, float* out, float* scratch) {
  const Matrix lines = block.transposed();
  if (are_contiguous(lines))
    return pack_strips(round_rows(lines, rounding, Side::kRight, scratch).transposed(), out);
  round_columns(lines, rounding, Side::kRight, out, kTileColumns, scratch);
  return {out, rounding.words(block.rows), block.columns};
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
