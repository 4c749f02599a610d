#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/charts.h"
#include "report/report.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/kernels/instruction_set.h"

namespace tapegrad::train {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Fine-tuning report</title>
<style>
:root { color-scheme: light dark; --ink: #1d2430; --soft: #626c7a; --line: #dfe3e8; --fill: #f4f6f8; background: #fff }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ee; --soft: #9aa4b2; --line: #353c47; --fill: #1f242c; background: #14181e } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); max-width: 1000px; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; margin-bottom: 0; overflow-wrap: anywhere } h2 { font-size: 1.15rem; margin: 2rem 0 .5rem }
p, th, small { color: var(--soft); font-weight: normal } p { margin: .25rem 0 1rem }
.tiles, .side { display: flex; flex-wrap: wrap; gap: .75rem 1.5rem; align-items: flex-start }
.tiles { gap: .75rem } .tiles div { background: var(--fill); border-radius: 6px; padding: .5rem 1rem }
.tiles b { display: block; font-size: 1.4rem }
figure { margin: 0; flex: 0 1 480px } figcaption { text-align: center; font-size: 13px } figcaption span { margin: 0 .5em; display: inline-block }
svg { font-size: 12px; max-width: 100% } polyline { fill: none; stroke: currentColor; stroke-width: 1.8 }
circle, rect { fill: currentColor } .grid { stroke: var(--line); fill: none }
text { fill: var(--soft); text-anchor: middle; dominant-baseline: central; pointer-events: none }
.end { text-anchor: end } .start { text-anchor: start } .light { fill: #fff } .dark { fill: var(--ink) }
.c0 { color: #2b6cb0 } .c1 { color: #d1495b } .c2 { color: #2a9d6f } .c3 { color: #c98410 } .c4 { color: #8461c9 }
table { border-collapse: collapse } th, td { text-align: left; vertical-align: top; padding: .25rem .9rem .25rem 0; border-bottom: 1px solid var(--line) }
td { white-space: pre-wrap; overflow-wrap: break-word; unicode-bidi: plaintext; font-variant-numeric: tabular-nums } td:nth-child(-n+2) { overflow-wrap: anywhere }
pre { background: var(--fill); border-radius: 6px; padding: .75rem 1rem; white-space: pre-wrap; overflow-wrap: anywhere }
</style>
)";

using Cells = std::vector<std::string>;

/// The cells are text, not markup.
std::string html_table(const Cells& header, const std::vector<Cells>& rows) {
  constexpr int64_t kLongestCell = 600;
  std::string html = "<table>";
  if (!header.empty()) html += fmt::format("<tr><th>{}", fmt::join(header, "<th>"));
  for (const Cells& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) html += "<td>" + in_html(cell, kLongestCell) + "</td>";
  }
  return html + "</table>\n";
}

std::string rounded(double value) {
  return std::abs(value) < 10 ? fmt::format("{:.3f}", value) : fmt::format("{:.1f}", value);
}

std::string tiles(const RunSummary& run) {
  std::string html;
  const auto add = [&](const std::string& value, std::string_view name) {
    html += fmt::format("<div><b>{}</b><small>{}</small></div>", value, name);
  };
  if (run.evaluation) {
    for (const auto& [name, value] : run.evaluation->metrics) add(rounded(value), name);
  }
  if (run.seconds > 0) {
    add(fmt::format("{:.0f}", static_cast<double>(run.tokens) / run.seconds), "tokens/s");
    add(run.seconds < 120 ? fmt::format("{:.1f} s", run.seconds)
                          : fmt::format("{:.1f} min", run.seconds / 60),
        run.options.output.resume_from_checkpoint ? "in steps, since resuming" : "in steps");
  }
  return fmt::format(R"(<div class="tiles">{}</div>)", html);
}

std::string before_and_after(const RunSummary& run) {
  if (run.before.empty()) return "";
  std::vector<Cells> rows;
  for (const auto& [name, before] : run.before) {
    const double after = run.evaluation->metrics.at(name);
    rows.push_back({name, rounded(before), rounded(after), fmt::format("{:+.3f}", after - before)});
  }
  return "<h2>Before and after training</h2>" +
         html_table({"Metric", "Before", "After", "Change"}, rows);
}

std::string curves(const std::vector<Metrics>& log) {
  std::map<std::string, Series> by_name;
  for (const Metrics& line : log) {
    for (const auto& [name, value] : line)
      by_name[name].points.emplace_back(line.at("step"), value);
  }
  std::vector<Series> losses;
  std::vector<Series> scores;
  for (auto& [name, series] : by_name) {
    if (name == "loss") {
      losses.insert(losses.begin(), {"training loss", series.points});
    } else if (name == "eval_loss") {
      losses.push_back({"validation loss", series.points});
    } else if (name.starts_with("eval_") && name != "eval_perplexity") {  // That is the loss again.
      scores.push_back({name.substr(5), series.points});
    }
  }
  std::string html;
  for (const auto& chart : {losses, scores}) html += chart.empty() ? "" : line_chart(chart, "step");
  return fmt::format(R"(<h2>Curves</h2><div class="side">{}</div>)", html);
}

std::string commonest_confusions(const tasks::Evaluation::Confusion& confusion) {
  constexpr size_t kShown = 10;
  std::multimap<int64_t, std::pair<int64_t, int64_t>, std::greater<>> by_count;
  for (const auto& [place, times] : confusion.counts) {
    if (place.first != place.second) by_count.emplace(times, place);
  }
  std::vector<Cells> rows;
  for (const auto& [times, place] : by_count) {
    if (rows.size() == kShown) break;
    rows.push_back(
        {confusion.labels[place.first], confusion.labels[place.second], fmt::to_string(times)});
  }
  return rows.empty() ? "" : html_table({"Expected", "Predicted", "Times"}, rows);
}

std::string confusions(const RunSummary& run) {
  constexpr size_t kMaxDrawn = 200;
  const tasks::Evaluation::Confusion& confusion = run.evaluation->confusion;
  const size_t count = confusion.labels.size();
  if (count == 0) return "";
  const bool is_drawn = count <= kMaxDrawn;
  return fmt::format(R"(<h2>Confusion matrix</h2><p>{}{}</p><div class="side">{}{}</div>)",
                     is_drawn ? "A row is what was expected, and a column what was predicted. "
                                "Shades are shares of the row."
                              : "It is too large to draw. These are its largest errors.",
                     confusion.counts_words ? " It counts words." : "",
                     is_drawn ? confusion_chart(confusion) : "",
                     count > 2 ? commonest_confusions(confusion) : "");
}

std::string thresholds(const tasks::Evaluation& evaluation) {
  const auto percent = [](int64_t part, int64_t whole) {
    return whole == 0 ? ""
                      : fmt::format("{:.1f}%",
                                    100 * static_cast<double>(part) / static_cast<double>(whole));
  };
  std::vector<Cells> rows;
  rows.reserve(evaluation.coverage.size());
  for (const auto& [threshold, accepted, right] : evaluation.coverage) {
    rows.push_back(
        {fmt::to_string(threshold), percent(accepted, evaluation.rows), percent(right, accepted)});
  }
  if (rows.empty()) return "";
  return "<h2>Thresholds</h2><p>If you accept only the predictions whose score is at least the "
         "threshold: the share of rows that this covers, and the accuracy on those.</p>" +
         html_table({"Threshold", "Coverage", "Accuracy"}, rows);
}

std::string classes(std::vector<tasks::ClassMetrics> all) {
  constexpr size_t kShownAtOnce = 12;
  if (all.empty()) return "";
  std::ranges::stable_sort(all, {}, &tasks::ClassMetrics::f1);
  std::vector<Cells> rows;
  rows.reserve(all.size());
  for (const auto& [label, precision, recall, f1, support] : all) {
    rows.push_back(
        {label, rounded(precision), rounded(recall), rounded(f1), fmt::to_string(support)});
  }
  const Cells header{"Class", "Precision", "Recall", "F1", "Expected"};
  const auto split = rows.begin() + static_cast<int64_t>(std::min(rows.size(), kShownAtOnce));
  std::string html =
      "<h2>Classes, the weakest first</h2>" + html_table(header, {rows.begin(), split});
  if (split == rows.end()) return html;
  return html + fmt::format("<details><summary>{} more</summary>{}</details>", rows.end() - split,
                            html_table(header, {split, rows.end()}));
}

/// Where a mistake is in the validation data.
std::string place_of(const tasks::Mistake& mistake) {
  std::string place = fmt::to_string(mistake.line);
  if (mistake.word) place += fmt::format(", word {}", *mistake.word);
  return mistake.id.empty() ? place : fmt::format("{} (id {})", place, mistake.id);
}

std::string mistakes(const RunSummary& run, Audience audience) {
  const bool shows_texts = audience == Audience::kOwner;
  const bool shows_labels = shows_texts || !run.evaluation->labels_are_private;
  const auto shown = [&](const Cells& all) {
    Cells cells{all[0]};
    if (shows_texts) cells.push_back(all[1]);
    if (shows_labels) cells.insert(cells.end(), {all[2], all[3]});
    cells.push_back(all[4]);
    return cells;
  };
  std::vector<Cells> rows;
  for (const tasks::Mistake& one : run.evaluation->mistakes) {
    rows.push_back(
        shown({place_of(one), one.text, one.expected, one.predicted, rounded(one.confidence)}));
  }
  if (rows.empty()) return "";
  const bool are_scores = !run.evaluation->scores.empty();
  return fmt::format("<h2>{}</h2><p>Some of these may be mistakes in the data.{}</p>{}",
                     are_scores ? "Largest errors" : "Most confident mistakes",
                     shows_texts ? "" : " For their texts, train with --report_file.",
                     html_table(shown({"Row", "Text", "Expected", "Predicted",
                                       are_scores ? "Error" : "Confidence"}),
                                rows));
}

std::string settings(const RunSummary& run, const models::EncoderModel& model, Audience audience) {
  std::vector<Cells> rows;
  for (const auto& [name, value] : recipe_of(run, model)) rows.push_back({name, value});
  const Device device = run.options.device;
  rows.push_back({"machine", device.is_cpu()
                                 ? fmt::format("{} threads, {}", num_threads(), instruction_set())
                                 : to_string(device)});
  const std::string command = audience == Audience::kOwner ? run.options.command : "";
  return fmt::format("<h2>The run</h2>{}{}",
                     command.empty() ? "" : "<pre>" + in_html(command) + "</pre>",
                     html_table({}, rows));
}

}  // namespace

std::string report_page(const RunSummary& run, const models::EncoderModel& model,
                        Audience audience) {
  const bool may_name_source = run.is_from_hub || audience == Audience::kOwner;
  std::string page = fmt::format(
      "{}{}\n<h1>{}</h1><p>Fine-tuned for {} on {} rows. {}</p>\n{}\n{}\n", kHead, kGeneratedMark,
      in_html(may_name_source ? run.options.model_name_or_path : model.config().architecture),
      run.task->name, run.training_rows,
      run.evaluation
          ? fmt::format("The figures are those of the saved model on {} validation rows.",
                        run.evaluation->rows)
          : nothing_was_measured() + '.',
      tiles(run) + before_and_after(run), curves(run.log));
  if (run.evaluation) {
    const auto& scores = run.evaluation->scores;
    if (!scores.empty())
      page += R"(<h2>Scores</h2><div class="side">)" +
              scatter_chart(scores, run.evaluation->predicts_cosines) + "</div>";
    page += thresholds(*run.evaluation) + confusions(run) + classes(run.evaluation->classes) +
            mistakes(run, audience);
  }
  return page + settings(run, model, audience) + "</html>\n";
}

}  // namespace tapegrad::train
