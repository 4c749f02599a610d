#include <numeric>
#include <random>

#include "kernels/scalar_integer_product.h"
#include "support/instruction_set.h"
#include "tapegrad/core/random.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::testing {
namespace {

using kernels::IntegerFormat;
using kernels::Lifetime;

class TunedIntegerProduct : public OnEachInstructionSet,
                            public ::testing::WithParamInterface<IntegerFormat> {
 protected:
  /// Both factors have a row for each line, and `layout` says which of them are stored transposed.
  static std::vector<float> checked_product(Tensor a, Tensor lines_of_b, int layout,
                                            Lifetime lifetime = Lifetime::kOneCall) {
    for (Tensor* x : {&a, &lines_of_b}) {
      if (layout % 2 == 1 && GetParam() != IntegerFormat::kRotatedInt8) {
        *x = kernels::clone(x->transpose(0, 1)).transpose(0, 1);
      }
      layout /= 2;
    }
    const Tensor b = lines_of_b.transpose(0, 1);
    const Tensor out = Tensor::empty({a.size(0), b.size(1)});
    kernels::integer_matmul(a, b, GetParam(), lifetime, {}, out);

    std::vector<float> tuned = out.to_vector<float>();
    const auto same = [](float x, float y) { return x == y || (std::isnan(x) && std::isnan(y)); };
    EXPECT_TRUE(std::ranges::equal(tuned, scalar_integer_product(a, b, GetParam()), same))
        << to_string(a.shape()) << " by " << to_string(b.shape());
    return tuned;
  }

  static double tolerance() { return GetParam() == IntegerFormat::kInt16 ? 1e-3 : 2e-2; }
};

TEST_P(TunedIntegerProduct, EqualsTheScalarVersionAtAnySizeAndLayout) {
  manual_seed(1);
  std::mt19937 random(1);
  for (const int64_t inner : {0, 1, 2, 3, 15, 31, 64, 65, 127, 312, 768, 1023, 1025, 2049}) {
    for (int layout = 0; layout < 4; ++layout) {
      const auto lines = [&](int most) {
        return normal({static_cast<int64_t>(1 + random() % most), inner}, 0, 1);
      };
      const Tensor a = lines(inner < 100 ? 150 : 20);
      checked_product(a, lines(inner < 400 ? 140 : 20), layout,
                      random() % 2 == 0 ? Lifetime::kOneCall : Lifetime::kManyCalls);
    }
  }
}

TEST_P(TunedIntegerProduct, TheWorstValuesNeitherOverflowNorVanish) {
  // The size of a line's numbers, and whether their signs alternate.
  const std::vector<std::pair<float, bool>> kinds{{1, false},     {-1, false},    {1, true},
                                                  {1e16F, false}, {1e-30F, true}, {0, false}};
  for (const int64_t inner : {1, 2, 3, 63, 1023, 1024, 20481}) {
    std::vector<float> values;
    for (const auto& [size, alternates] : kinds) {
      for (int64_t k = 0; k < inner; ++k) values.push_back(alternates && k % 2 == 1 ? -size : size);
    }
    const Tensor lines = Tensor::from(values, {std::ssize(kinds), inner});
    for (const int layout : {0, 3}) {
      const std::vector<float> product = checked_product(lines, lines, layout);
      for (size_t i = 0; i < product.size(); ++i) {
        const auto [a, a_alternates] = kinds[i / kinds.size()];
        const auto [b, b_alternates] = kinds[i % kinds.size()];
        const double term = static_cast<double>(a) * b;
        const auto terms = static_cast<double>(a_alternates == b_alternates ? inner : inner % 2);
        EXPECT_NEAR(product[i], term * terms,
                    tolerance() * std::abs(term) * static_cast<double>(inner) + 1e-37);
      }
    }
  }
}

TEST_P(TunedIntegerProduct, WhatIsNotFiniteSpoilsItsOwnLineAlone) {
  for (const float bad : {NAN, INFINITY, -INFINITY}) {
    for (int layout = 0; layout < 4; ++layout) {
      const Tensor a = normal({3, 1100}, 0, 1);
      const Tensor b = normal({3, 1100}, 0, 1);
      a.mutable_data<float>()[1100 + 1099] = bad;
      b.mutable_data<float>()[0] = bad;
      const std::vector<float> product = checked_product(a, b, layout);
      for (int i = 0; i < 9; ++i) EXPECT_EQ(std::isnan(product[i]), i / 3 == 1 || i % 3 == 0);
    }
  }
}

TEST_P(TunedIntegerProduct, IsCloseToTheExactProduct) {
  const Tensor a = normal({20, 768}, 0, 1);
  const Tensor b = normal({20, 768}, 0, 1);
  const std::vector<float> product = checked_product(a, b, 0);
  double error = 0;
  double size = 0;
  for (int64_t i = 0; i < 400; ++i) {
    const float* row = a.data<float>() + i / 20 * 768;
    const double exact = std::inner_product(row, row + 768, b.data<float>() + i % 20 * 768, 0.0);
    error += std::pow(product[i] - exact, 2);
    size += exact * exact;
  }
  EXPECT_LT(std::sqrt(error / size), GetParam() == IntegerFormat::kInt16 ? 3e-4 : 1.3e-2);
}

INSTANTIATE_TEST_SUITE_P(TunedFormats, TunedIntegerProduct,
                         ::testing::Values(IntegerFormat::kInt16, IntegerFormat::kInt8,
                                           IntegerFormat::kRotatedInt8));

}  // namespace
}  // namespace tapegrad::testing
