#include "support/tensors.h"
#include "support/throws.h"
#include "tapegrad/autograd/gradcheck.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/nn/attention.h"
#include "tapegrad/nn/dropout.h"
#include "tapegrad/nn/embedding.h"
#include "tapegrad/nn/layer_norm.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::testing {
namespace {

class Network : public nn::Module {
 public:
  Network() {
    register_module("first", first_);
    register_module("norm", norm_);
    register_module("dropout", dropout_);
    register_module("", last_);
    register_parameter("tied", first_.weight());
  }

  Variable operator()(const Variable& x) const { return last_(dropout_(norm_(first_(x), x))); }

 private:
  nn::Linear first_{4, 4, {.activation = Activation::kGelu}};
  nn::LayerNorm norm_{4, {.dropout = 0.2}};
  nn::Dropout dropout_{0.2};
  nn::Linear last_{4, 2, {.bias = false}};
};

TEST(Module, NamesItsParametersInOrderAndATiedOneOnce) {
  std::vector<std::string> names;
  for (const auto& [name, parameter] : Network().named_parameters()) names.push_back(name);
  EXPECT_EQ(names, (std::vector<std::string>{"first.weight", "first.bias", "norm.weight",
                                             "norm.bias", "weight"}));
}

TEST(Module, EveryParameterGetsItsGradientThroughTheFusedPaths) {
  Network network;
  network.to(DType::kFloat64);
  const Tensor x = normal({3, 4}, 0, 1, {.dtype = DType::kFloat64});
  EXPECT_NO_THROW(
      gradcheck([&](const auto& /*parameters*/) { return network(x); }, network.parameters()));
}

TEST(Module, DropoutIsOnOnlyInTrainingMode) {
  Network network;
  const Tensor x = normal({9, 4}, 0, 1);
  EXPECT_FALSE(identical(network(x).value(), network(x).value()));
  network.eval();
  EXPECT_TRUE(identical(network(x).value(), network(x).value()));
}

TEST(Module, LoadsAStateWholeOrNotAtAll) {
  const Network source;
  Network target;
  NamedTensors state = source.state_dict();
  state["weight"] = zeros({4, 2});
  EXPECT_TRUE(throws([&] { target.load_state_dict(state); },
                     "weight is [4, 2], but the model needs [2, 4]"));
  state.erase("weight");
  EXPECT_TRUE(throws([&] { target.load_state_dict(state); }, "weight is missing"));
  state["extra"] = zeros({});
  EXPECT_TRUE(throws([&] { target.load_state_dict(state); }, "no parameter called extra"));
  EXPECT_FALSE(identical(target.state_dict().at("first.bias"), state.at("first.bias")));

  target.load_state_dict(source.state_dict());
  EXPECT_TRUE(identical(target.state_dict(), source.state_dict()));
}

TEST(Embedding, ThePaddingRowIsZeroAndStaysSo) {
  const nn::Embedding table(3, 2, {.padding_index = -1});
  Tape tape;
  tape.backward(tape.record([&] { return sum(table(ints({2, 1}))); }));
  EXPECT_TRUE(identical(table(ints({2})).value(), zeros({1, 2})));
  EXPECT_EQ(table.weight().grad().dense().to_vector<double>(), (Values{0, 0, 1, 1, 0, 0}));
}

TEST(MultiheadAttention, ItsProjectionsAreOneMatrixEvenAfterConversion) {
  nn::MultiheadAttention attention(4, 2);
  attention.to(DType::kFloat64);
  const NamedTensors state = attention.state_dict();
  const Variable together =
      adjoin({state.at("q_proj.weight"), state.at("k_proj.weight"), state.at("v_proj.weight")});
  EXPECT_EQ(together.value().storage(), state.at("q_proj.weight").storage());
}

TEST(MultiheadAttention, FirstTokensAloneGiveTheirRowsOfTheFullResult) {
  const nn::MultiheadAttention attention(6, 2);
  const nn::Packed x{normal({5, 6}, 0, 1), Sequences(std::vector<int64_t>{2, 3})};
  EXPECT_TRUE(all_close(attention(x.first_tokens(), x).value(),
                        index_select(attention(x, x), 0, ints({0, 2})).value(), 0, 1e-6));
}

}  // namespace
}  // namespace tapegrad::testing
