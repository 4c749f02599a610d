#include "tapegrad/core/tensor.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <numeric>

#include <cmath>
#include "support/throws.h"

namespace tapegrad::testing {
namespace {

using Ints = std::vector<int32_t>;

Tensor counting(const Shape& shape) {
  Ints values(shape.numel());
  std::iota(values.begin(), values.end(), 0);
  return Tensor::from(values, shape);
}

TEST(Tensor, ViewsRearrangeWithoutCopying) {
  const Tensor x = counting({2, 3});
  EXPECT_EQ(x.transpose(0, 1).to_vector<int32_t>(), (Ints{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(x.slice(-1, 0, 3, 2).to_vector<int32_t>(), (Ints{0, 2, 3, 5}));
  EXPECT_EQ(x.select(0, -1).to_vector<int32_t>(), (Ints{3, 4, 5}));
  EXPECT_EQ(x.slice(1, 1, 2).broadcast_to({2, 2}).to_vector<int32_t>(), (Ints{1, 1, 4, 4}));

  x.select(0, 1).mutable_data<int32_t>()[0] = 9;
  EXPECT_EQ(x.to_vector<int32_t>(), (Ints{0, 1, 2, 9, 4, 5}));
}

TEST(Tensor, AViewKeepsItsStorageAlive) {
  const Tensor last = counting({100000}).select(0, -1);
  EXPECT_EQ(last.item(), 99999);
}

TEST(Tensor, AWriteThroughAnyViewChangesTheVersion) {
  const Tensor x = counting({4});
  const uint64_t before = x.storage()->version();
  x.data<int32_t>();
  EXPECT_EQ(x.storage()->version(), before);
  x.slice(0, 1, 2).mutable_data<int32_t>();
  EXPECT_NE(x.storage()->version(), before);
}

TEST(Tensor, StridedAxesSplitAndMergeWhereTheyAreEvenlySpaced) {
  const Tensor columns = counting({4, 12}).slice(1, 0, 6);
  EXPECT_EQ(columns.view({2, 2, 2, 3}).strides(), (Strides{24, 12, 3, 1}));
  EXPECT_FALSE(columns.try_view({24}));
  EXPECT_EQ(counting({4, 12}).slice(1, 0, 12, 2).view({24}).strides(), Strides{2});
}

TEST(Tensor, AViewWithAnotherShapeKeepsTheElementOrder) {
  EXPECT_TRUE(rc::check([] {
    const auto pick = [](int below) { return *rc::gen::resize(100, rc::gen::inRange(0, below)); };
    Tensor x = counting({1 + pick(4), 1 + pick(4), 1 + pick(6)}).transpose(pick(3), pick(3));
    const int axis = pick(3);
    x = x.slice(axis, 0, x.size(axis), 1 + pick(2));

    const int64_t first = std::gcd(x.numel(), 1 + pick(12));
    const int64_t second = std::gcd(x.numel() / first, 1 + pick(12));
    const auto view = x.try_view({first, second, x.numel() / first / second});
    if (view) RC_ASSERT(view->to_vector<int32_t>() == x.to_vector<int32_t>());
  }));
}

TEST(Tensor, RefusesWhatWouldLeaveItsStorage) {
  const Tensor x = counting({2, 3});
  EXPECT_TRUE(throws<IndexError>([&] { x.slice(1, 2, 4); }, "2:4 is out of range"));
  EXPECT_TRUE(throws<IndexError>([&] { x.select(0, 2); }, "index 2 is out of range"));
  EXPECT_TRUE(throws<IndexError>([&] { x.size(2); }, "axis 2 is out of range"));
  EXPECT_TRUE(throws<IndexError>([&] { x.as_strided({2, 3}, {3, 1}, 1); }, "does not fit"));
  EXPECT_TRUE(throws([&] { x.view({4}); }, "cannot turn [2, 3] into [4]"));
  EXPECT_TRUE(throws([&] { x.permute({0, 0}); }, "each axis"));
  EXPECT_TRUE(throws([&] { x.broadcast_to({2, 4}); }, "sizes 3 and 4 differ"));
  EXPECT_TRUE(throws([&] { x.data<float>(); }, "float32, got int32"));
  EXPECT_TRUE(throws([] { Tensor::empty({2, -1}); }, "negative"));
  EXPECT_TRUE(throws([] { Tensor::empty({int64_t{1} << 40, int64_t{1} << 40}); }, "too large"));
}

TEST(BFloat16, RoundsToTheNearestAndTiesToEven) {
  EXPECT_EQ(BFloat16(257), 256);
  EXPECT_EQ(BFloat16(257.01), 258);
  EXPECT_EQ(BFloat16(-259), -260);
  EXPECT_EQ(BFloat16(3.4e38F), INFINITY);
  EXPECT_TRUE(std::isnan(BFloat16(std::bit_cast<float>(0x7F800001))));
}

TEST(Float16, KeepsEachOfItsValuesAndRoundsTiesToEven) {
  const auto half = [](int bits) { return std::bit_cast<Float16>(static_cast<uint16_t>(bits)); };
  const auto rounded = [](float x) { return std::bit_cast<uint16_t>(Float16(x)); };
  EXPECT_EQ(half(0x0001), 0x1p-24F);
  EXPECT_EQ(half(0xBC00), -1);
  EXPECT_EQ(half(0x7BFF), 65504);
  for (int bits = 0; bits < 0x7BFF; ++bits) {
    const float tie = (half(bits) + half(bits + 1)) / 2;
    ASSERT_EQ(rounded(-half(bits)), bits | 0x8000);
    ASSERT_EQ(rounded(std::nextafter(tie, 0.0F)), bits);
    ASSERT_EQ(rounded(tie), bits + bits % 2);
    ASSERT_EQ(rounded(std::nextafter(tie, INFINITY)), bits + 1);
  }
  EXPECT_EQ(Float16(65519), 65504);
  EXPECT_EQ(Float16(65520), INFINITY);
  EXPECT_TRUE(std::isnan(Float16(std::bit_cast<float>(0x7F800001))));
}

}  // namespace
}  // namespace tapegrad::testing
