#pragma once

// How kernels divide their work: a few elements for each thread, or a row for each warp. Every sum
// runs in an order fixed by the shapes, and none is atomic, so results repeat.

#include <cmath>

#include "cuda/call.h"

namespace tapegrad::kernels::cuda {

constexpr unsigned kWholeWarp = 0xFFFFFFFF;

__device__ inline int64_t thread_index() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline int64_t warp_index() { return thread_index() / kWarp; }
__device__ inline int lane() { return static_cast<int>(threadIdx.x % kWarp); }

template <class T>
__device__ bool is_nan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

/// Unlike fmax, it passes on a NaN.
template <class T>
__device__ T larger(T a, T b) {
  return a > b || is_nan(a) ? a : b;
}

template <class T>
__device__ T smaller(T a, T b) {
  return a < b || is_nan(a) ? a : b;
}

/// Every lane gets the same result, provided that `combine` commutes.
template <class T, class Combine>
__device__ T across_warp(T x, Combine combine) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    x = combine(x, __shfl_xor_sync(kWholeWarp, x, distance));
  }
  return x;
}

__device__ inline float warp_sum(float x) {
  return across_warp(x, [](float a, float b) { return a + b; });
}

__device__ inline float warp_max(float x) {
  return across_warp(x, [](float a, float b) { return fmaxf(a, b); });
}

/// Calls `body(first column)` for this lane's share of a row, four neighbours at a time.
template <class Body>
__device__ void for_each_four(int64_t width, Body body) {
  for (int64_t first = int64_t{4} * lane(); first < width; first += int64_t{4} * kWarp) body(first);
}

/// The same for each of their columns.
template <class Body>
__device__ void for_each_column(int64_t width, Body body) {
  for_each_four(width, [&](int64_t first) {
    for (int64_t column = first; column < first + 4 && column < width; ++column) body(column);
  });
}

/// The sum of `term(column)` over a row, in every lane.
template <class Term>
__device__ float row_sum(int64_t width, Term term) {
  float total = 0;
  for_each_column(width, [&](int64_t column) { total += term(column); });
  return warp_sum(total);
}

}  // namespace tapegrad::kernels::cuda
