// Our side of gpu_bench.py, for a machine on which our Python package is not installed.
//
//     gpu_steps DEVICE PRECISION LAYERS
//
// Each line of standard input has the lengths of one batch. An empty line trains BERT on the
// batches before it, and prints the seconds that this took.

#include <chrono>
#include <iostream>
#include <sstream>

#include <cmath>
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/random.h"
#include "tapegrad/models/encoder_model.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/optim/adamw.h"
#include "tapegrad/optim/clip.h"

namespace {

using namespace tapegrad;
using Batch = std::vector<io::Encoding>;

Batch random_batch(const std::string& lengths, int64_t vocabulary) {
  const Philox stream = next_random_stream();
  uint64_t drawn = 0;
  Batch batch;
  std::istringstream words(lengths);
  for (size_t length = 0; words >> length;) {
    io::Encoding& text = batch.emplace_back();
    text.type_ids.resize(length);
    while (text.ids.size() < length)
      text.ids.push_back(static_cast<int32_t>(1 + stream.word(drawn++) % (vocabulary - 1)));
  }
  return batch;
}

void serve(Device device, Precision precision, int64_t layers) {
  const PrecisionScope scope(choose_precision(precision, device, Phase::kTraining));
  auto config =
      models::ModelConfig::parse(R"({"num_hidden_layers": )" + std::to_string(layers) + "}");
  config.labels = {"0", "1"};
  models::EncoderModel model(config, models::HeadKind::kSequenceClassification);
  model.to(device);
  const std::vector<Variable> parameters = model.parameters();
  optim::AdamW optimizer(parameters, {.lr = 2e-5, .weight_decay = 0});

  const auto step = [&](const Batch& batch) {
    std::vector<int64_t> labels;
    for (const io::Encoding& text : batch) labels.push_back(text.ids[0] % 2);
    Tape tape;
    tape.backward(tape.record([&] {
      return cross_entropy(model(models::TokenBatch::pack(batch)), Tensor::from(labels));
    }));
    optim::clip_grad_norm_(parameters, 1);
    optimizer.step();
    optimizer.zero_grad();
  };

  std::vector<Batch> batches;
  for (std::string line; std::getline(std::cin, line);) {
    if (!line.empty()) {
      batches.push_back(random_batch(line, config.spec().vocab_size));
      continue;
    }
    const auto start = std::chrono::steady_clock::now();
    for (const Batch& batch : std::exchange(batches, {})) step(batch);
    const double weight = sum(parameters.back()).item();  // Which waits for the last update.
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (!std::isfinite(weight)) throw std::runtime_error("the weights are not finite");
    std::cout << time.count() << std::endl;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("the arguments are DEVICE PRECISION LAYERS");
  serve(Device::parse(argv[1]), parse_precision(argv[2]), std::stoi(argv[3]));
} catch (const std::exception& error) {
  std::cerr << "gpu_steps: " << error.what() << '\n';
  return 1;
}
