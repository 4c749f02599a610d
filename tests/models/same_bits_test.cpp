// What must never change a bit, on a BERT large enough for every kernel to cut its work up.

#include "support/instruction_set.h"
#include "support/temporary_folder.h"
#include "support/tensors.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/memory.h"
#include "tapegrad/core/random.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/models/encoder_model.h"
#include "tapegrad/ops/loss.h"
#include "tapegrad/optim/adamw.h"
#include "tapegrad/optim/clip.h"

namespace tapegrad::testing {
namespace {

using Classifier = models::EncoderModel;
using models::TokenBatch;

class TunedBertBits : public OnEachInstructionSet {
 protected:
  TunedBertBits() {
    for (const int length : {70, 1, 9, 130, 16, 33}) {
      io::Encoding& text = texts_.emplace_back();
      for (int i = 0; i < length; ++i) text.ids.push_back((7 * i + length) % 100);
      text.type_ids.resize(length);
    }
  }

  static std::unique_ptr<Classifier> make_model() {
    manual_seed(1);
    return std::make_unique<Classifier>(models::ModelConfig::parse(R"({
      "vocab_size": 100,
      "hidden_size": 264,
      "num_hidden_layers": 2,
      "num_attention_heads": 6,
      "intermediate_size": 530,
      "id2label": {"0": "a", "1": "b", "2": "c"}})"),
                                        models::HeadKind::kSequenceClassification);
  }

  Variable loss_of(const Classifier& model) const {
    return cross_entropy(model(TokenBatch::pack(texts_)), ints({0, 1, 2, 0, 1, 2}));
  }

  NamedTensors train(int threads, bool checkpointing = false) const {
    set_num_threads(threads);
    const auto model = make_model();
    model->encoder().set_gradient_checkpointing(checkpointing);
    optim::AdamW optimizer({{.parameters = model->parameters()}}, {});
    for (int step = 0; step < 2; ++step) {
      Tape tape;
      tape.backward(tape.record([&] { return loss_of(*model); }));
      optim::clip_grad_norm_(model->parameters(), 0.1);
      optimizer.step();
      optimizer.zero_grad();
    }
    return model->state_dict();
  }

  std::vector<io::Encoding> texts_;
};

TEST_F(TunedBertBits, TrainingIsTheSameAtAnyThreadCountAndWithCheckpointing) {
  const NamedTensors expected = train(1);
  EXPECT_TRUE(identical(train(7), expected));
  EXPECT_TRUE(identical(train(2), expected));
  EXPECT_TRUE(identical(train(2, /*checkpointing=*/true), expected));
}

TEST_F(TunedBertBits, LogitsAreTheSameAloneOrInABatchAndHoweverTheWeightsAreKept) {
  const auto model = make_model();
  model->eval();
  const Tensor expected = Tape().record([&] { return (*model)(TokenBatch::pack(texts_)); }).value();

  const TemporaryFolder folder;
  model->save_pretrained(folder.path());
  const auto mapped = Classifier::from_pretrained(
      folder.path(), models::HeadKind::kSequenceClassification, {}, models::Purpose::kInference);
  folder.write("model.safetensors", "overwritten in place");

  for (const Classifier* one : {model.get(), mapped.get()}) {
    for (const int threads : {1, 7, 2}) {
      set_num_threads(threads);
      EXPECT_TRUE(identical((*one)(TokenBatch::pack(texts_)).value(), expected));
      for (int64_t row = 0; row < std::ssize(texts_); ++row) {
        EXPECT_TRUE(identical((*one)(TokenBatch::pack({&texts_[row], 1})).value(),
                              expected.slice(0, row, row + 1)));
      }
    }
  }
}

TEST_F(TunedBertBits, ACheckpointedTapeHoldsLittleAndOutlivesItsModel) {
  const auto held_and_gradient = [&](bool checkpointing) {
    auto model = make_model();
    model->encoder().set_gradient_checkpointing(checkpointing);
    const Variable words = model->parameters()[0];
    const int64_t before = memory_stats().live_bytes;
    Tape tape;
    const Variable loss = tape.record([&] { return loss_of(*model); });
    const int64_t held = memory_stats().live_bytes - before;
    model.reset();
    tape.backward(loss);
    return std::pair(held, words.grad().dense());
  };
  const auto [all, expected] = held_and_gradient(false);
  const auto [little, gradient] = held_and_gradient(true);
  EXPECT_LT(little, all / 3);
  EXPECT_TRUE(identical(gradient, expected));
}

}  // namespace
}  // namespace tapegrad::testing
