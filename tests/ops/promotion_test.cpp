#include "support/tensors.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::testing {
namespace {

TEST(Promotion, ANumberTakesTheTensorsTypeIfThatCanHoldIt) {
  const Tensor small = Tensor::from<int32_t>({3});
  EXPECT_TRUE(identical((small * 2).value(), Tensor::from<int32_t>({6})));
  EXPECT_TRUE(identical((small * 0.5).value(), Tensor::from<float>({1.5})));
  EXPECT_TRUE(identical((small / 2).value(), Tensor::from<float>({1.5})));
  EXPECT_TRUE(identical((small + (int64_t{1} << 40)).value(), ints({(int64_t{1} << 40) + 3})));
  EXPECT_TRUE(identical((doubles({1}) * 0.1).value(), doubles({0.1})));
  EXPECT_TRUE(identical((Tensor::from<bool>({true}) + 1).value(), ints({2})));
}

TEST(Promotion, LargeIntegersStayExact) {
  constexpr int64_t kLarge = (int64_t{1} << 60) + 1;
  EXPECT_EQ((ints({kLarge}) + 2).value().to_vector<int64_t>()[0], kLarge + 2);
  EXPECT_EQ(eq(ints({kLarge}), kLarge - 1).item(), 0);
}

TEST(Promotion, AGradientComesBackInItsInputsType) {
  const Variable x = Variable::parameter(Tensor::from<float>({2}));
  Tape tape;
  const Variable y = tape.record([&] { return x * doubles({3}); });
  EXPECT_EQ(y.dtype(), DType::kFloat64);
  tape.backward(y);
  EXPECT_TRUE(identical(x.grad().dense(), Tensor::from<float>({3})));
}

}  // namespace
}  // namespace tapegrad::testing
