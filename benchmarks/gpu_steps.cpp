// Our side of gpu_bench.py, for a machine on which our Python package is not installed.
//
//     gpu_steps DEVICE PRECISION LAYERS [TRACE]
//
// Each line of standard input has the lengths of one batch. An empty line trains BERT on the
// batches before it, and prints the seconds that this took. With TRACE, it then profiles one more
// step, and writes the table of its ops to standard error and its trace to that file.

#include <chrono>
#include <cmath>
#include <iostream>
#include <iterator>
#include <sstream>

#include "bert_steps.h"
#include "tapegrad/core/profile.h"
#include "tapegrad/io/files.h"

namespace {

using namespace tapegrad;
using benchmarks::BertSteps;

void serve(Device device, Precision precision, int64_t layers, const char* trace) {
  BertSteps bert(device, precision, layers);
  std::vector<BertSteps::Batch> batches;
  for (std::string line; std::getline(std::cin, line);) {
    if (!line.empty()) {
      std::istringstream words(line);
      const std::vector<size_t> lengths(std::istream_iterator<size_t>(words), {});
      batches.push_back(BertSteps::random_batch(lengths));
      continue;
    }
    const auto start = std::chrono::steady_clock::now();
    for (const BertSteps::Batch& batch : batches) bert.step(batch);
    const double weight = bert.sum_of_last_parameter();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (!std::isfinite(weight)) throw std::runtime_error("the weights are not finite");
    if (trace != nullptr) {
      Profile profile;
      bert.step(batches.at(0));
      const Timeline& timeline = profile.stop();
      std::cerr << to_table(timeline, GroupBy::kOp);
      io::write_file(trace, to_chrome_trace(timeline));
    }
    batches.clear();
    std::cout << time.count() << std::endl;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 5)
    throw std::invalid_argument("the arguments are DEVICE PRECISION LAYERS [TRACE]");
  serve(Device::parse(argv[1]), parse_precision(argv[2]), std::stoi(argv[3]), argv[4]);
} catch (const std::exception& error) {
  std::cerr << "gpu_steps: " << error.what() << '\n';
  return 1;
}
