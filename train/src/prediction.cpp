#include "tapegrad/train/prediction.h"

#include <fmt/format.h>

#include "tapegrad/io/json.h"

namespace tapegrad::train {
namespace {

std::string json_text(const std::string& text) {
  // A byte-level token may be half a character.
  return io::Json(text).dump(-1, ' ', false, io::Json::error_handler_t::replace);
}

/// With only the digits that a float32 has, and never taken for an integer.
std::string json_number(float score) {
  const std::string digits = fmt::format("{}", score);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

std::string json_of(const Finding& one, TaskKind task) {
  const std::string span = fmt::format(R"("start": {}, "end": {})", one.start, one.end);
  const std::string label = json_text(one.label);
  switch (task) {
    case TaskKind::kTokenClassification:
      return fmt::format(R"({{"label": {}, {}, "text": {}, "score": {}}})", label, span,
                         json_text(one.text), json_number(one.score));
    case TaskKind::kQuestionAnswering:
      return fmt::format(R"({{"answer": {}, {}, "score": {}}})", json_text(one.text), span,
                         json_number(one.score));
    case TaskKind::kMaskedLm:
      return fmt::format(R"({{"token": {}, {}, "score": {}}})", label, span,
                         json_number(one.score));
    case TaskKind::kRegression: return fmt::format(R"({{"score": {}}})", json_number(one.score));
    default: return fmt::format(R"({{"label": {}, "score": {}}})", label, json_number(one.score));
  }
}

}  // namespace

std::string to_json(const Prediction& prediction, TaskKind task) {
  std::vector<std::string> findings;
  findings.reserve(prediction.findings.size());
  for (const Finding& one : prediction.findings) findings.push_back(json_of(one, task));
  const auto list = [&](std::string_view name) {
    return fmt::format(R"({{"{}": [{}]}})", name, fmt::join(findings, ", "));
  };
  switch (task) {
    case TaskKind::kMultiLabel: return list("labels");
    case TaskKind::kTokenClassification: return list("entities");
    case TaskKind::kMaskedLm: return list("masks");
    case TaskKind::kQuestionAnswering: return findings.at(0);
    default: return json_of({prediction.label, prediction.score}, task);
  }
}

}  // namespace tapegrad::train
