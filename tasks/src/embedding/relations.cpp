#include "embedding/relations.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "scores.h"
#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::tasks {
namespace {

/// Another text of the row's class, if it has one.
int64_t draw_positive(const Relations& relations, const Targets& targets, int64_t row) {
  const std::vector<int64_t>& members = relations.groups[targets.classes[0]];
  if (members.size() == 1) return members[0];
  const Philox stream = stream_for_row(random_state(), row);
  const int64_t drawn = members[stream.block(0)[0] % (members.size() - 1)];
  return drawn == targets.positions[0] ? members.back() : drawn;
}

}  // namespace

std::string class_of(const Example& example) {
  return io::fold_case(data::canonical_label(example.label));
}

Form form_of(const Examples& examples) {
  const bool has_pairs = !examples.rows.empty() && examples.rows[0].pair;
  if (examples.has_labels()) return has_pairs ? Form::kScores : Form::kClasses;
  return has_pairs ? Form::kPairs : Form::kTexts;
}

Relations::Relations(const Examples& examples, std::vector<Targets>& targets,
                     std::vector<std::string_view>& texts)
    : form(form_of(examples)) {
  require_not_entailment(examples);
  std::array<std::unordered_map<std::string_view, int64_t>, 3> inputs_by_role;
  std::unordered_map<std::string_view, int64_t> first_inputs;
  const auto input_for = [&](std::string_view text, Role role) {
    const auto [entry, is_new] =
        inputs_by_role[static_cast<size_t>(role)].try_emplace(text, std::ssize(texts));
    if (is_new) {
      texts.push_back(text);
      roles.push_back(role);
      originals.push_back(first_inputs.try_emplace(text, entry->second).first->second);
    }
    return entry->second;
  };
  std::unordered_map<std::string, int64_t> group_ids;
  const auto join_group = [&](const std::string& key, int64_t input) {
    const auto [entry, is_new] = group_ids.try_emplace(key, std::ssize(groups));
    (is_new ? groups.emplace_back() : groups[entry->second]).push_back(originals[input]);
    return entry->second;
  };

  const std::vector<double> scores =
      form == Form::kScores ? scores_in(examples) : std::vector<double>();
  const bool has_pairs = form == Form::kPairs || form == Form::kScores;
  for (const Example& example : examples.rows) {
    const bool is_bare = !example.pair && example.label.empty() && examples.may_lack_labels;
    require(
        is_bare || (example.pair.has_value() == has_pairs &&
                    example.label.empty() == (form == Form::kPairs || form == Form::kTexts) &&
                    (example.negatives.empty() || form == Form::kPairs)),
        "{}:{}: rows must all be pairs with any negatives, all pairs with a score, or all texts "
        "with a label",
        examples.source, example.line);
    const bool is_search = form == Form::kPairs && !is_bare;
    Targets& row = targets.emplace_back();
    row.positions = {input_for(example.text, is_search ? Role::kQuery : Role::kPlain)};
    if (example.pair)
      row.positions.push_back(input_for(*example.pair, is_search ? Role::kDocument : Role::kPlain));
    for (const std::string& negative : example.negatives)
      row.positions.push_back(input_for(negative, Role::kDocument));
    if (is_bare) continue;
    if (form == Form::kPairs) row.classes = {join_group(example.text, row.positions[1])};
    if (form == Form::kClasses) row.classes = {join_group(class_of(example), row.positions[0])};
    if (form == Form::kScores) row.score = scores[targets.size() - 1];
  }
  for (std::vector<int64_t>& members : groups) {
    std::ranges::sort(members);
    members.erase(std::unique(members.begin(), members.end()), members.end());
  }
}

bool Relations::is_alike(const Targets& row, int64_t input) const {
  return originals[input] == originals[row.positions[0]] ||
         std::ranges::binary_search(groups[row.classes[0]], originals[input]);
}

Lineup::Lineup(const Dataset& data, Rows chosen) {
  const Relations& relations = Relations::of(data);
  for (const int64_t row : chosen) {
    const Targets& targets = *rows.emplace_back(&data.targets[row]);
    inputs.insert(inputs.end(), targets.positions.begin(), targets.positions.end());
    if (relations.form == Form::kClasses && !targets.classes.empty())
      inputs.push_back(draw_positive(relations, targets, row));
    starts.push_back(std::ssize(inputs));
  }
}

}  // namespace tapegrad::tasks
