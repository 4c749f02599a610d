#include <algorithm>
#include <cctype>

#include "tapegrad/io/text.h"
#include "tapegrad/tasks/metrics.h"

namespace tapegrad::tasks {
namespace {

std::vector<std::string> normalized_words(std::string_view answer) {
  std::string plain = io::fold_case(answer);
  std::erase_if(plain, [](unsigned char byte) { return byte < 0x80 && std::ispunct(byte) != 0; });
  std::vector<std::string> words;
  for (const std::string_view word : io::split_at_spaces(plain)) {
    if (word != "a" && word != "an" && word != "the") words.emplace_back(word);
  }
  return words;
}

}  // namespace

AnswerScores score_answer(std::string_view predicted, std::string_view expected) {
  std::vector<std::string> ours = normalized_words(predicted);
  std::vector<std::string> theirs = normalized_words(expected);
  if (ours == theirs) return {1, 1};

  std::ranges::sort(ours);
  std::ranges::sort(theirs);
  std::vector<std::string> shared;
  std::ranges::set_intersection(ours, theirs, std::back_inserter(shared));
  return {0, Tally{std::ssize(theirs), std::ssize(ours), std::ssize(shared)}.metrics().f1};
}

}  // namespace tapegrad::tasks
