#include "embedding/evaluation.h"

#include <numeric>
#include <set>

#include "embedding/search.h"
#include "tapegrad/core/require.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/tasks/metrics.h"

namespace tapegrad::tasks {
namespace {

/// The distinct texts that can be found.
struct Corpus {
  Corpus(const Examples& examples, const Dataset& data) {
    const Relations& relations = Relations::of(data);
    const bool has_classes = relations.form == Form::kClasses;
    places.assign(data.inputs.size(), -1);
    for (size_t row = 0; row < data.targets.size(); ++row) {
      const Example& example = examples.rows[row];
      const std::vector<int64_t>& own = data.targets[row].positions;
      for (size_t i = has_classes ? 0 : 1; i < own.size(); ++i) {
        int64_t& place = places[relations.originals[own[i]]];
        if (place >= 0) continue;
        place = std::ssize(inputs);
        inputs.push_back(own[i]);
        names.push_back(i == 0   ? &example.label
                        : i == 1 ? &*example.pair
                                 : &example.negatives[i - 2]);
      }
    }
    relevant = relations.groups;
    for (std::vector<int64_t>& members : relevant) {
      for (int64_t& member : members) member = places[member];
      std::ranges::sort(members);
    }
  }

  std::vector<int64_t> inputs;
  /// For a list of mistakes: a document's class, or else its text.
  std::vector<const std::string*> names;
  /// The position in the corpus of each original input.
  std::vector<int64_t> places;
  /// The positions of each group's members.
  std::vector<std::vector<int64_t>> relevant;
};

}  // namespace

Evaluation evaluate_similarity(const Examples& examples, const Dataset& data, const Tensor& vectors,
                               const EmbeddingLoss& loss) {
  constexpr int64_t kRowsInABlock = 1024;
  const PrecisionScope exact(Precision::kFloat32);
  Evaluation result{.rows = std::ssize(data.targets), .predicts_cosines = true};
  std::vector<int64_t> rows(result.rows);
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<double> predicted;
  double total_loss = 0;
  for (int64_t first = 0; first < result.rows; first += kRowsInABlock) {
    const int64_t count = std::min(kRowsInABlock, result.rows - first);
    const Lineup lineup(data, Rows(rows).subspan(first, count));
    const Variable pairs = pick(vectors, lineup.inputs);
    total_loss += loss.compute(Relations::of(data), lineup, Rows(rows).first(count), pairs).item();
    const Variable some =
        cosines(slice(pairs, 0, 0, 2 * count, 2), slice(pairs, 0, 1, 2 * count, 2));
    std::ranges::copy(some.value().to_vector<double>(), std::back_inserter(predicted));
  }

  std::vector<double> expected;
  for (const int64_t row : rows) {
    expected.push_back(data.targets[row].score.value());
    result.scores.emplace_back(expected[row], predicted[row]);
  }
  // Scores and cosines have different scales, so an error is measured in shares of their ranges.
  const auto share_in = [](const std::vector<double>& all) {
    const auto [low, high] = std::ranges::minmax(all);
    return [&all, from = low, range = std::max(high - low, 1e-30)](int64_t row) {
      return (all[row] - from) / range;
    };
  };
  const auto expected_share = share_in(expected);
  const auto predicted_share = share_in(predicted);
  for (const int64_t row : rows) {
    const Example& example = examples.rows[row];
    result.add(example, {shown_text(example), example.label, fmt::format("{:.4g}", predicted[row]),
                         std::abs(predicted_share(row) - expected_share(row))});
  }
  result.metrics = {{"loss", total_loss / static_cast<double>(result.rows)},
                    {"pearson", pearson_correlation(expected, predicted)},
                    {"spearman", spearman_correlation(expected, predicted)}};
  return result;
}

Evaluation evaluate_retrieval(const Examples& examples, const Dataset& data,
                              const Tensor& vectors) {
  const bool has_classes = Relations::of(data).form == Form::kClasses;
  const Corpus corpus(examples, data);
  std::vector<Query> queries;
  std::vector<int64_t> inputs;
  std::vector<const Example*> sources;
  std::set<std::pair<int64_t, int64_t>> asked;
  for (size_t row = 0; row < data.targets.size(); ++row) {
    const int64_t input = data.targets[row].positions[0];
    const int64_t group = data.targets[row].classes[0];
    const bool is_alone = has_classes && corpus.relevant[group].size() == 1;
    if (is_alone || !asked.emplace(input, group).second) continue;
    Query& query = queries.emplace_back(Query{corpus.relevant[group]});
    // An anchor that is another row's positive does not find itself, unless it is its own.
    const int64_t own = corpus.places[Relations::of(data).originals[input]];
    if (own >= 0 && (has_classes || !std::ranges::binary_search(query.relevant, own)))
      query.own = own;
    inputs.push_back(input);
    sources.push_back(&examples.rows[row]);
  }

  Evaluation result{.rows = std::ssize(examples.rows), .labels_are_private = true};
  RankingMetrics ranking;
  double total_loss = 0;
  const std::vector<SearchResult> found =
      search(queries, pick(vectors, inputs).value(), pick(vectors, corpus.inputs).value());
  for (size_t i = 0; i < queries.size(); ++i) {
    std::vector<bool> hits;
    for (const SearchResult::Hit& hit : found[i].hits)
      hits.push_back(std::ranges::binary_search(queries[i].relevant, hit.document));
    ranking.add(hits, std::ssize(queries[i].relevant) - (has_classes ? 1 : 0));
    total_loss += found[i].loss;
    if (hits[0]) continue;
    const Example& example = *sources[i];
    result.add(example, {example.text, example.pair.value_or(example.label),
                         *corpus.names[found[i].hits[0].document], found[i].hits[0].cosine});
  }
  result.metrics = ranking.means();
  result.metrics["loss"] = total_loss / static_cast<double>(queries.size());
  return result;
}

void require_measurable(const Examples& examples) {
  const Form form = form_of(examples);
  require(
      form != Form::kTexts,
      "{}: texts alone say nothing of what is alike. An embedding model needs pairs, pairs with "
      "a score, or texts with a label; see {} and {}",
      examples.source, "text_column_names"_option, "label_column_name"_option);
  if (form != Form::kClasses) return;
  std::map<std::string, std::string_view> first_texts;
  const auto has_partner = [&](const Example& row) {
    return !row.label.empty() &&
           first_texts.try_emplace(class_of(row), row.text).first->second != row.text;
  };
  require(std::ranges::any_of(examples.rows, has_partner),
          "{}: no label has two different texts, so there are no pairs", examples.source);
}

}  // namespace tapegrad::tasks
