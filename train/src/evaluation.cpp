#include "tapegrad/train/evaluation.h"

#include <algorithm>

#include "tapegrad/io/json.h"

namespace tapegrad::train {

void Evaluation::add(Mistake mistake) {
  constexpr size_t kKept = 25;
  const auto place =
      std::ranges::upper_bound(mistakes, mistake.confidence, std::greater(), &Mistake::confidence);
  mistakes.insert(place, std::move(mistake));
  if (mistakes.size() > kKept) mistakes.pop_back();
}

std::string Evaluation::to_json() const {
  io::Json json = {{"rows", rows}};
  json.update(metrics);
  for (const auto& [label, precision, recall, f1, support] : classes) {
    json["per_class"][label] = {
        {"precision", precision}, {"recall", recall}, {"f1", f1}, {"support", support}};
  }
  return json.dump();
}

}  // namespace tapegrad::train
