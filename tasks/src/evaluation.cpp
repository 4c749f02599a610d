#include "tapegrad/tasks/evaluation.h"

#include <algorithm>

#include "tapegrad/io/json.h"

namespace tapegrad::tasks {

constexpr size_t kKeptMistakes = 25;

bool Evaluation::would_keep(double confidence) const {
  return mistakes.size() < kKeptMistakes || confidence > mistakes.back().confidence;
}

void Evaluation::add(const data::Example& example, Mistake mistake) {
  mistake.line = example.line;
  mistake.id = example.id;
  const auto place =
      std::ranges::upper_bound(mistakes, mistake.confidence, std::greater(), &Mistake::confidence);
  mistakes.insert(place, std::move(mistake));
  if (mistakes.size() > kKeptMistakes) mistakes.pop_back();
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

}  // namespace tapegrad::tasks
