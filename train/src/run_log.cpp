#include "run_log.h"

#include <algorithm>
#include <optional>
#include <sstream>

#include "tapegrad/io/files.h"
#include "tapegrad/io/json.h"

namespace tapegrad::train {
namespace {

constexpr std::string_view kLineOpening = R"({"step":)";

struct LogLine {
  std::string text;
  /// If it has the form of ours.
  std::optional<Metrics> metrics;
};

std::vector<LogLine> whole_lines_of(const std::filesystem::path& file) {
  std::vector<LogLine> lines;
  std::istringstream log(exists(file) ? io::read_file(file) : "");
  for (std::string text; std::getline(log, text);) {
    const io::Json entry = io::Json::parse(text, nullptr, /*allow_exceptions=*/false);
    const bool opens_as_ours = text.starts_with(kLineOpening.substr(0, text.size()));
    // A power cut can also leave zeros.
    if (entry.is_discarded() && log.eof() && (opens_as_ours || text[0] == '\0')) break;
    const bool is_ours = opens_as_ours && entry.contains("learning_rate") &&
                         std::ranges::all_of(entry, &io::Json::is_number);
    lines.push_back({text, is_ours ? std::optional(entry.get<Metrics>()) : std::nullopt});
  }
  return lines;
}

}  // namespace

std::string log_line(int64_t step, const Metrics& metrics) {
  io::Json entry = {{"step", step}};
  entry.update(metrics);
  return entry.dump() + '\n';
}

bool is_training_log(const std::filesystem::path& file) {
  return std::ranges::all_of(whole_lines_of(file), [](const LogLine& line) {
    return line.metrics && line.metrics->contains("grad_norm");
  });
}

std::string log_up_to(int64_t step, const std::filesystem::path& file) {
  std::string kept;
  for (const auto& [text, metrics] : whole_lines_of(file)) {
    if (!metrics || metrics->at("step") <= static_cast<double>(step)) kept += text + '\n';
  }
  return kept;
}

std::vector<Metrics> metrics_in_log(const std::filesystem::path& file) {
  std::vector<Metrics> all;
  for (const LogLine& line : whole_lines_of(file)) {
    if (line.metrics) all.push_back(*line.metrics);
  }
  return all;
}

}  // namespace tapegrad::train
