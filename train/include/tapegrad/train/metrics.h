#pragma once

#include <span>
#include <string>
#include <vector>

#include "tapegrad/train/evaluation.h"

namespace tapegrad::train {

/// The counts of one class. A ratio of them that would be 0 / 0 is 0.
struct Tally {
  int64_t expected = 0;
  int64_t predicted = 0;
  int64_t right = 0;

  void operator+=(const Tally& other);
  ClassFigures figures(std::string label = {}) const;
};

double macro_f1(std::span<const ClassFigures> classes);
/// For any number of classes, of which each row has one.
double matthews_correlation(std::span<const Tally> classes);

/// Both are 0 if a side is constant. Equal values share a rank.
double pearson_correlation(std::span<const double> a, std::span<const double> b);
double spearman_correlation(std::span<const double> a, std::span<const double> b);

/// A run of words of one type.
struct Entity {
  std::string_view type;
  size_t begin;
  size_t end;

  friend auto operator<=>(const Entity&, const Entity&) = default;
};

/// The entities that IOB, IOE or IOBES tags mark, read as leniently as conlleval and seqeval do: an
/// I- may open one. L- and U- count as E- and S-, and a tag without a prefix as an I-.
std::vector<Entity> entities_in(std::span<const std::string_view> tags);
/// "PER" for "B-PER"; empty for "O".
std::string_view entity_type(std::string_view tag);

/// SQuAD's scores for an answer, from 0 to 1. They ignore case, articles and ASCII punctuation.
struct AnswerScores {
  double exact_match = 0;
  double f1 = 0;
};
AnswerScores score_answer(std::string_view predicted, std::string_view expected);

}  // namespace tapegrad::train
