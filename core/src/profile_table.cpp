#include <algorithm>
#include <tuple>

#include "microseconds.h"
#include "printable.h"
#include "tapegrad/core/profile.h"

namespace tapegrad {
namespace {

using Cells = std::vector<std::string>;

/// The time that a table accounts for.
double whole_time(const Timeline& timeline) {
  double total = timeline.steps.empty() ? microseconds(timeline.start, timeline.end) : 0;
  for (const Timeline::Span& step : timeline.steps) total += microseconds(step.start, step.end);
  return total;
}

bool is_accounted(const Timeline& timeline, const OpRun& run) {
  const auto step = std::ranges::lower_bound(timeline.steps, run.end, {}, &Timeline::Span::end);
  return timeline.steps.empty() || (step != timeline.steps.end() && step->start <= run.start);
}

Cells names_of(const std::vector<Timeline::Use>& uses) {
  Cells names;
  for (const Timeline::Use& use : uses) names.push_back(use.name);
  return names;
}

/// Without the path of `module`, which has a column of its own, and cut short if there are many.
std::string list_names(Cells names, const std::string& module) {
  constexpr size_t kMaxNames = 5;
  if (names.size() > kMaxNames) {
    names[kMaxNames - 1] = fmt::format("{} more", names.size() - kMaxNames + 1);
    names.resize(kMaxNames);
  }
  for (std::string& name : names) {
    if (name.starts_with(module + '.')) name.erase(0, module.size());
  }
  return printable(fmt::to_string(fmt::join(names, ", ")));
}

Cells cells_of(const ProfileRow& row) {
  const double rate = static_cast<double>(row.flops) / row.microseconds / 1e3;
  const std::string flow =
      list_names(row.inputs, row.module) + " -> " + list_names(row.outputs, row.module);
  return {printable(row.module),
          printable(row.op),
          std::string(to_string(row.pass)),
          fmt::to_string(row.calls),
          fmt::format("{:.0f}", row.microseconds),
          fmt::format("{:.1f}", row.percent),
          row.flops > 0 ? fmt::format("{:.1f}", rate) : "",
          row.outputs.empty() ? "" : to_string(row.output_shape),
          row.inputs.empty() && row.outputs.empty() ? "" : flow};
}

/// The columns from `first` up to `end`, with the numbers to the right.
std::string align(const std::vector<Cells>& lines, size_t first, size_t end) {
  std::vector<size_t> widths(end);
  for (const Cells& cells : lines) {
    for (size_t i = first; i < end; ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const Cells& cells : lines) {
    for (size_t i = first; i < end; ++i) {
      const bool numeric = i >= 3 && i <= 6;
      text += fmt::format(fmt::runtime(numeric ? "{:>{}}  " : "{:<{}}  "), cells[i], widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace

std::vector<ProfileRow> to_rows(const Timeline& timeline, GroupBy grouping) {
  struct Group {
    ProfileRow row;
    double longest = -1;
  };
  std::map<std::tuple<std::string, std::string, Pass>, Group> groups;
  for (const auto& [run, thread, inputs, outputs, gpu_time] : timeline.ops) {
    if (!is_accounted(timeline, run)) continue;
    auto& [row, longest] =
        groups[{grouping == GroupBy::kModule ? run.origin.module : "", run.name, run.origin.pass}];
    const double time = gpu_time.value_or(microseconds(run.start, run.end));
    ++row.calls;
    row.microseconds += time;
    row.flops += run.flops;
    if (time <= longest) continue;
    longest = time;
    row.output_shape = outputs.empty() ? Shape() : outputs[0].shape;
    row.inputs = names_of(inputs);
    row.outputs = names_of(outputs);
  }

  const double whole = whole_time(timeline);
  std::vector<ProfileRow> rows;
  for (auto& [key, group] : groups) {
    ProfileRow& row = rows.emplace_back(std::move(group.row));
    std::tie(row.module, row.op, row.pass) = key;
    row.percent = 100 * row.microseconds / whole;
  }
  std::ranges::stable_sort(rows, std::greater(), &ProfileRow::microseconds);
  return rows;
}

std::string to_table(const Timeline& timeline, GroupBy grouping, size_t max_rows) {
  const std::vector<ProfileRow> rows = to_rows(timeline, grouping);
  std::vector<Cells> lines{
      {"module", "op", "pass", "calls", "us", "%", "GFLOP/s", "output", "inputs -> outputs"}};
  ProfileRow total{};
  for (const ProfileRow& row : rows) {
    if (lines.size() <= max_rows) lines.push_back(cells_of(row));
    total.microseconds += row.microseconds;
    total.percent += row.percent;
  }

  std::string text = grouping == GroupBy::kModule ? align(lines, 0, 9) : align(lines, 1, 7);
  if (rows.size() > max_rows) text += fmt::format("and {} more rows\n", rows.size() - max_rows);
  const size_t steps = timeline.steps.size();
  text += fmt::format(
      "total: {:.0f} us in ops, {:.1f}% of the {:.0f} us {}\n", total.microseconds, total.percent,
      whole_time(timeline),
      steps == 0 ? "profiled" : fmt::format("in {} step{}", steps, steps == 1 ? "" : "s"));
  if (timeline.full) text += fmt::format("The profile ended after {} ops.\n", Profile::kMaxOps);
  return text;
}

}  // namespace tapegrad
