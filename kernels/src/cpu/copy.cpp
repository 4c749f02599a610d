// Kernels that move and convert elements.

#include "cpu/copy.h"

#include <cstring>

#include "cpu/cpu_backend.h"
#include "cpu/runs.h"
#include "tapegrad/kernels/tensor_math.h"

#define HWY_TARGET_INCLUDE "cpu/copy.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// In pieces of `Piece` bytes, of which there is at least one. The last may overlap the one before.
template <int64_t Piece>
HWY_INLINE void copy_pieces(const void* source, void* target, int64_t bytes) {
  const auto* from = static_cast<const std::byte*>(source);
  auto* to = static_cast<std::byte*>(target);
  for (int64_t at = 0; at < bytes - Piece; at += Piece) std::memmove(to + at, from + at, Piece);
  std::memmove(to + bytes - Piece, from + bytes - Piece, Piece);
}

/// Rows of `Piece` to twice as many bytes. Their strides are in bytes too.
template <int64_t Piece>
void copy_short_rows(const void* source, int64_t from_stride, void* target, int64_t to_stride,
                     int64_t rows, int64_t bytes) {
  if constexpr (Piece > 2) {
    if (bytes < Piece)
      return copy_short_rows<Piece / 2>(source, from_stride, target, to_stride, rows, bytes);
  }
  const auto* from = static_cast<const std::byte*>(source);
  auto* to = static_cast<std::byte*>(target);
#pragma GCC unroll 2
  for (int64_t row = 0; row < rows; ++row) {
    std::memmove(to + row * to_stride, from + row * from_stride, Piece);
    std::memmove(to + row * to_stride + bytes - Piece, from + row * from_stride + bytes - Piece,
                 Piece);
  }
}

template <class T>
HWY_INLINE void copy_line(const T* from, int64_t from_step, T* to, int64_t to_step,
                          int64_t length) {
  if (const int64_t bytes = length * sizeof(T); from_step == 1 && to_step == 1 && bytes >= 8) {
    if (bytes < 16) return copy_pieces<8>(from, to, bytes);
    if (bytes < 512) return copy_pieces<16>(from, to, bytes);  // A call would take longer.
    std::memmove(to, from, bytes);
  } else if (from_step == 0 && to_step == 1) {
    const T value = *from;
#pragma omp simd
    for (int64_t i = 0; i < length; ++i) to[i] = value;
  } else if (from_step == -1 && to_step == 1) {  // NOLINT(bugprone-branch-clone)
#pragma omp simd
    for (int64_t i = 0; i < length; ++i) to[i] = from[-i];
  } else if (from_step == 2 && to_step == 1) {
#pragma omp simd
    for (int64_t i = 0; i < length; ++i) to[i] = from[2 * i];
  } else {
#pragma GCC unroll 4
    for (int64_t i = 0; i < length; ++i) to[i * to_step] = from[i * from_step];
  }
}

/// From a column-major matrix to a row-major one. The last blocks may overlap those before.
void transpose(const float* from, int64_t from_stride, float* to, int64_t to_stride, int64_t rows,
               int64_t columns) {
  for (int64_t next_column = 0; next_column < columns; next_column += 4) {
    const int64_t j = std::min(next_column, columns - 4);
    for (int64_t next_row = 0; next_row < rows; next_row += 4) {
      const int64_t i = std::min(next_row, rows - 4);
      transpose_block(from + j * from_stride + i, from_stride, to + i * to_stride + j, to_stride);
    }
  }
}

template <class T>
void copy_tile_of(const void* source, Steps from_steps, void* target, Steps to_steps, int64_t rows,
                  int64_t columns) {
  const auto* from = static_cast<const T*>(source);
  auto* to = static_cast<T*>(target);
  constexpr int64_t kSize = sizeof(T);
  if (from_steps.column == 1 && to_steps.column == 1 && columns > 1 && columns * kSize <= 32) {
    return copy_short_rows<16>(from, from_steps.row * kSize, to, to_steps.row * kSize, rows,
                               columns * kSize);
  }
  const bool transposes = from_steps.row == 1 && from_steps.column > 1;
  if constexpr (sizeof(T) == sizeof(float)) {
    if (transposes && to_steps.column == 1 && rows >= 4 && columns >= 4) {
      return transpose(static_cast<const float*>(source), from_steps.column,
                       static_cast<float*>(target), to_steps.row, rows, columns);
    }
  }
  if (rows >= 8 && (columns < (from_steps.column == 1 ? 4 : 8) ||
                    (transposes && to_steps.row < from_steps.column))) {
    std::swap(rows, columns);
    from_steps = from_steps.transposed();
    to_steps = to_steps.transposed();
  }
  for (int64_t row = 0; row < rows; ++row) {
    copy_line(from + row * from_steps.row, from_steps.column, to + row * to_steps.row,
              to_steps.column, columns);
  }
}

void copy_any_tile(int64_t size, const void* from, Steps from_steps, void* to, Steps to_steps,
                   int64_t rows, int64_t columns) {
  const auto kernel = size == 1   ? copy_tile_of<uint8_t>
                      : size == 2 ? copy_tile_of<uint16_t>
                      : size == 4 ? copy_tile_of<uint32_t>
                                  : copy_tile_of<uint64_t>;
  kernel(from, from_steps, to, to_steps, rows, columns);
}

/// The bits of a T. Loops over bool or over a class would not be vectorized.
template <class T>
using Bits = std::conditional_t<std::is_same_v<T, bool>, uint8_t,
                                std::conditional_t<std::is_class_v<T>, uint16_t, T>>;

template <class From, class To>
HWY_INLINE Bits<To> converted_bits(Bits<From> bits) {
  if constexpr (std::is_class_v<From>) {
    return static_cast<float>(std::bit_cast<From>(bits));
  } else if constexpr (std::is_class_v<To>) {
    return std::bit_cast<uint16_t>(To(bits));
  } else {
    return static_cast<To>(bits);
  }
}

template <class From, class To>
void convert_as(const void* source, void* target, int64_t length) {
  const auto* from = static_cast<const Bits<From>*>(source);
  auto* to = static_cast<Bits<To>*>(target);
  int64_t done = 0;
  // Below AVX2, Highway emulates these two, and without infinities.
  [[maybe_unused]] constexpr hn::Rebind<hwy::float16_t, decltype(kTag)> kHalves;
  if constexpr (HWY_TARGET != HWY_SSE4 && std::is_same_v<From, Float16>) {
    for (; done + kLanes <= length; done += kLanes) {
      const auto halves = hn::LoadU(kHalves, static_cast<const hwy::float16_t*>(source) + done);
      hn::StoreU(hn::PromoteTo(kTag, halves), kTag, to + done);
    }
  } else if constexpr (HWY_TARGET != HWY_SSE4 && std::is_same_v<To, Float16>) {
    for (; done + kLanes <= length; done += kLanes) {
      hn::StoreU(hn::DemoteTo(kHalves, hn::LoadU(kTag, from + done)), kHalves,
                 static_cast<hwy::float16_t*>(target) + done);
    }
  }
#pragma omp simd
  for (int64_t i = done; i < length; ++i) to[i] = converted_bits<From, To>(from[i]);
}

/// The 16-bit floats go by way of float32.
template <class From, class To>
void convert_by_float(const void* source, void* target, int64_t length) {
  constexpr bool kFromOther = !std::is_same_v<From, float>;
  constexpr bool kToOther = !std::is_same_v<To, float>;
  if constexpr ((std::is_class_v<From> && kToOther) || (std::is_class_v<To> && kFromOther)) {
    std::array<float, 256> floats;
    for (int64_t i = 0; i < length; i += std::ssize(floats)) {
      const int64_t count = std::min(std::ssize(floats), length - i);
      convert_as<From, float>(static_cast<const From*>(source) + i, floats.data(), count);
      convert_as<float, To>(floats.data(), static_cast<To*>(target) + i, count);
    }
  } else {
    convert_as<From, To>(source, target, length);
  }
}

void convert_any(const void* from, DType from_dtype, void* to, DType to_dtype, int64_t length) {
  visit_dtype(from_dtype, [&]<class From>(From) {
    visit_dtype(to_dtype, [&]<class To>(To) { convert_by_float<From, To>(from, to, length); });
  });
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(copy_any_tile);
HWY_EXPORT(convert_any);

void copy_tile(int64_t size, const void* from, Steps from_steps, void* to, Steps to_steps,
               int64_t rows, int64_t columns) {
  HWY_DYNAMIC_DISPATCH(copy_any_tile)(size, from, from_steps, to, to_steps, rows, columns);
}

void convert(const void* from, DType from_dtype, void* to, DType to_dtype, int64_t length) {
  HWY_DYNAMIC_DISPATCH(convert_any)(from, from_dtype, to, to_dtype, length);
}

namespace {

/// Copies elements of `out`'s dtype, which lie at `strides` from `first`.
void copy_strided(const void* first, const Strides& strides, const Tensor& out) {
  constexpr int64_t kTileBytes = 16384;
  const int64_t size = size_of(out.dtype());
  const Tiling tiling(out.shape(), std::array{&out.strides(), &strides}, kTileBytes / size);
  const auto* from = static_cast<const std::byte*>(first);
  std::byte* const to = out.mutable_bytes();
  parallel_for(tiling.count(), tiling.grain(), [&](int64_t begin, int64_t end) {
    tiling.for_each(begin, end, [&](const Tiling::Tile& tile) {
      copy_tile(size, from + tile.first[1] * size, tiling.steps(1), to + tile.first[0] * size,
                tiling.steps(0), tile.rows, tile.columns);
    });
  });
}

}  // namespace

void CpuBackend::fill(double value, const Tensor& out) const {
  Strides none = out.shape();
  for (int axis = 0; axis < none.rank(); ++axis) none[axis] = 0;
  uint64_t element = 0;
  convert(&value, DType::kFloat64, &element, out.dtype(), 1);
  copy_strided(&element, none, out);
}

void CpuBackend::flip(const Axes& axes, const Tensor& x, const Tensor& out) const {
  if (x.numel() == 0) return;
  const std::byte* first = x.bytes();
  Strides strides = x.strides();
  for (const int64_t axis : axes) {
    int64_t& stride = strides[static_cast<int>(axis)];
    first += (x.size(static_cast<int>(axis)) - 1) * stride * size_of(x.dtype());
    stride = -stride;
  }
  copy_strided(first, strides, out);
}

void CpuBackend::keep_band(int64_t first, int64_t last, const Tensor& out) const {
  const int64_t rows = out.size(1);
  const int64_t size = size_of(out.dtype());
  const int64_t width = out.size(2) * size;
  std::byte* const bytes = out.mutable_bytes();
  parallel_for(out.size(0) * rows, rows_per_task(out.size(2)), [=](int64_t begin, int64_t end) {
    for (int64_t i = begin, row = begin % rows; i < end; ++i, row = row + 1 < rows ? row + 1 : 0) {
      std::byte* const line = bytes + i * width;
      const auto at = [&](int64_t column) {
        return line + std::clamp<int64_t>(column * size, 0, width);
      };
      std::fill(line, at(row + first), std::byte{0});
      std::fill(at(row + last + 1), line + width, std::byte{0});
    }
  });
}

void CpuBackend::copy(const Tensor& x, const Tensor& out) const {
  // A short pattern that repeats is first made into a long one.
  constexpr int64_t kRepeats = 128;
  if (out.rank() > 1 && out.numel() > kGrain && x.stride(0) == 0 && out.size(0) > 2 * kRepeats &&
      out.is_contiguous() && out.numel() < kRepeats * out.size(0)) {
    const int64_t patterns = out.size(0) / kRepeats;
    const int64_t length = out.numel() / out.size(0) * kRepeats;
    const Tensor pattern = clone(x.slice(0, 0, kRepeats), out.dtype());
    copy(pattern.slice(0, 0, out.size(0) % kRepeats),
         out.slice(0, patterns * kRepeats, out.size(0)));
    return copy(pattern.view({1, length}).broadcast_to({patterns, length}),
                out.slice(0, 0, patterns * kRepeats).view({patterns, length}));
  }
  if (x.dtype() == out.dtype()) return copy_strided(x.bytes(), x.strides(), out);
  if (x.is_contiguous() && out.is_contiguous()) {
    std::byte* const to = out.mutable_bytes();
    return parallel_for(x.numel(), kGrain, [&](int64_t begin, int64_t end) {
      convert(x.bytes() + begin * size_of(x.dtype()), x.dtype(), to + begin * size_of(out.dtype()),
              out.dtype(), end - begin);
    });
  }
  for_each_run({{x, x.dtype()}}, {out, out.dtype()}, [&](const Run& run) {
    convert(run.inputs[0], x.dtype(), run.output, out.dtype(), run.length);
  });
}

}  // namespace tapegrad::kernels
#endif
