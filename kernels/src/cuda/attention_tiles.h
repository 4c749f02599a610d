#pragma once

// The two products of attention, on tiles of 32 tokens in shared memory. A block owns one tile of
// one head, and each of its warps eight of those tokens. The tokens on the other side pass by a
// tile at a time, one for each lane.

#include "cuda/threads.h"

namespace tapegrad::kernels::cuda {

constexpr int kTileTokens = kWarp;
constexpr int kWarpTokens = kTileTokens / kBlockWarps;
/// A larger head is taken in parts of this size.
constexpr int kPartSize = 2 * kWarp;

/// The vectors of one head, for some tokens of one sequence.
struct Vectors {
  Floats all;
  int64_t first;  ///< Element.
  int64_t stride;
  int count;
  int size;

  __device__ Vectors from(int token) const {
    return {all, first + token * stride, stride, count - token, size};
  }
  __device__ int64_t at(int token, int column) const { return first + token * stride + column; }
  __device__ float get(int token, int column) const { return all[at(token, column)]; }
  __device__ void add(int token, int column, float term) const {
    all.set(at(token, column), get(token, column) + term);
  }
};

/// A number for each of the warp's own tokens and this lane's token on the other side.
struct Pairs {
  float of[kWarpTokens] = {};
};

/// A part of a vector for each of the warp's own tokens. A lane has two of its elements.
struct Sums {
  float of[kWarpTokens][2] = {};
};

__device__ inline int own_token(int row) {
  return static_cast<int>(threadIdx.x) / kWarp * kWarpTokens + row;
}

/// A block's shared memory. All its threads must make each call.
class Tiles {
 public:
  __device__ Pairs dot_products(const Vectors& own, const Vectors& other) {
    Pairs dots;
    for (int part = 0; part < own.size; part += kPartSize) {
      __syncthreads();
      load(own, part, own_);
      load(other, part, other_);
      __syncthreads();
      if (own_token(0) >= own.count) continue;
      for (int i = 0; i < kPartSize / 4 && part + 4 * i < own.size; ++i) {
        const Four b = other_[lane()][i];
        for (int row = 0; row < kWarpTokens; ++row) {
          const Four a = own_[own_token(row)][i];
          for (int k = 0; k < 4; ++k) dots.of[row] += a[k] * b[k];
        }
      }
    }
    return dots;
  }

  __device__ void add_weighted(const Pairs& weights, const Vectors& other, int part, Sums& sums) {
    __syncthreads();
    load(other, part, other_);
    for (int row = 0; row < kWarpTokens; ++row)
      own_[own_token(row)][lane() / 4][lane() % 4] = weights.of[row];
    __syncthreads();
    for (int i = 0; i < kTileTokens / 4 && 4 * i < other.count; ++i) {
      Four halves[2];
      for (int half = 0; half < 2; ++half) {
        for (int k = 0; k < 4; ++k)
          halves[half][k] = other_[4 * i + k][(half * kWarp + lane()) / 4][lane() % 4];
      }
      for (int row = 0; row < kWarpTokens; ++row) {
        const Four weight = own_[own_token(row)][i];
        for (int half = 0; half < 2; ++half) {
          for (int k = 0; k < 4; ++k) sums.of[row][half] += weight[k] * halves[half][k];
        }
      }
    }
  }

  /// Calls `visit(own token, other token, weight)` for the weights of the last add_weighted. One
  /// thread has all those of an own token, in order.
  template <class Visit>
  __device__ void for_each_weight(Visit visit) const {
    if (lane() >= kWarpTokens) return;
    const int own = own_token(lane());
    for (int other = 0; other < kTileTokens; ++other)
      visit(own, other, own_[own][other / 4][other % 4]);
  }

 private:
  // The spare column puts the lanes' rows on different banks.
  using Tile = Four[kTileTokens][kPartSize / 4 + 1];

  __device__ static void load(const Vectors& x, int part, Tile& tile) {
    constexpr int kFours = kPartSize / 4;
    for (auto i = static_cast<int>(threadIdx.x); i < kTileTokens * kFours; i += kBlockThreads) {
      const int token = i / kFours;
      const int column = part + i % kFours * 4;
      const bool exists = token < x.count && column < x.size;
      tile[token][i % kFours] = exists ? x.all.four(x.at(token, column), x.size - column) : Four{};
    }
  }

  Tile own_;
  Tile other_;
};

__device__ inline void store(const Sums& sums, const Vectors& out, int part) {
  for (int row = 0; row < kWarpTokens; ++row) {
    for (int half = 0; half < 2; ++half) {
      const int column = part + half * kWarp + lane();
      if (own_token(row) < out.count && column < out.size)
        out.all.set(out.at(own_token(row), column), sums.of[row][half]);
    }
  }
}

}  // namespace tapegrad::kernels::cuda
