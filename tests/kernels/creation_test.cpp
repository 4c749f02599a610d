#include <cmath>
#include <numbers>

#include "support/tensors.h"
#include "tapegrad/core/random.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::testing {
namespace {

double mean_power(const Tensor& x, int power) {
  double total = 0;
  for (const double value : x.to_vector<double>()) total += std::pow(value, power);
  return total / static_cast<double>(x.numel());
}

TEST(Creation, RandomTensorsHaveTheirDistributionsMoments) {
  manual_seed(1);
  const Tensor bell = normal({100'001}, 0, 2);
  EXPECT_NEAR(mean_power(bell, 1), 0, 0.03);
  EXPECT_NEAR(mean_power(bell, 2), 4, 0.08);
  EXPECT_NEAR(mean_power(bell, 4), 48, 2);
  const Tensor flat = uniform({100'001}, 1, 3);
  EXPECT_NEAR(mean_power(flat, 1), 2, 0.01);
  EXPECT_NEAR(mean_power(flat, 2), 13.0 / 3, 0.04);
}

TEST(Creation, ASeedRepeatsItsDrawsAndEachDrawDiffers) {
  manual_seed(5);
  const Tensor first = normal({9}, 0, 1);
  EXPECT_FALSE(identical(normal({9}, 0, 1), first));
  manual_seed(5);
  EXPECT_TRUE(identical(normal({9}, 0, 1), first));
}

TEST(Creation, FloatsFollowThePhiloxWordsOfTheirPlaces) {
  const Philox stream{.seed = 5};
  const auto unit = [&](int pair, int word) { return (stream.block(pair)[word] + 0.5) / 0x1p32; };
  manual_seed(5);
  const std::vector<double> flat = uniform({75}, 0, 1).to_vector<double>();
  manual_seed(5);
  const std::vector<double> bell = normal({75}, 0, 1).to_vector<double>();
  for (int i = 0; i < 75; ++i) {
    EXPECT_EQ(flat[i], static_cast<float>(unit(i / 2, i % 2)));
    const double angle = 2 * std::numbers::pi * unit(i / 2, 1);
    const double radius = std::sqrt(-2 * std::log(unit(i / 2, 0)));
    EXPECT_NEAR(bell[i], radius * (i % 2 == 0 ? std::cos(angle) : std::sin(angle)), 1e-5);
  }
}

TEST(Creation, AUniformNumberIsNeverRoundedUpToOne) {
  // Word 0 of this seed's first block is within 128 of 2^32.
  constexpr uint64_t kSeed = 16390493;
  ASSERT_EQ(static_cast<float>(Philox{.seed = kSeed}.word(0) / 0x1p32), 1);
  manual_seed(kSeed);
  EXPECT_LT(uniform({1}, 0, 1).item(), 1);
}

TEST(TensorMath, ALongSumKeepsItsDigits) {
  const Tensor tenths = full({4'000'000}, 0.1);
  EXPECT_NEAR(kernels::reduce(kernels::Reduction::kSum, tenths).item(), 4e5, 4);
  EXPECT_NEAR(kernels::sum_to(tenths.view({2'000'000, 2}), {2}).select(0, 1).item(), 2e5, 2);
}

TEST(TensorMath, FindsWhatIsNotFinite) {
  EXPECT_TRUE(kernels::all_finite(Tensor::from<float>({1, -2})));
  EXPECT_FALSE(kernels::all_finite(Tensor::from<float>({1, NAN})));
  EXPECT_FALSE(kernels::all_finite(Tensor::from<float>({-INFINITY, 1})));
}

}  // namespace
}  // namespace tapegrad::testing
