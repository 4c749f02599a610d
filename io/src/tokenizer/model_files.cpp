#include "tokenizer/model_files.h"

#include <sstream>

#include "tapegrad/core/require.h"
#include "tapegrad/io/lines.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

void enter_all(const Setting& ids, Vocabulary& vocabulary) {
  ids.for_each(
      [&](const std::string& token, const Setting& id) { vocabulary.enter(token, id.index()); });
}

void add_merge(const std::string& both, BytePairs& model, const Vocabulary& vocabulary) {
  const size_t space = both.find(' ');
  require(space != std::string::npos, "the merge {:?} is not two tokens", both);
  model.add_merge(both.substr(0, space), both.substr(space + 1), vocabulary);
}

WordPiece parse_word_piece(const Setting& model, Vocabulary& vocabulary) {
  enter_all(model["vocab"], vocabulary);
  const std::optional<int32_t> unknown_id = vocabulary.find(model["unk_token"].text());
  if (!unknown_id) model["unk_token"].fail_expecting("in the vocabulary");
  return {.unknown_id = *unknown_id,
          .continuation_prefix = model["continuing_subword_prefix"].text(),
          .longest_word = model["max_input_chars_per_word"].index(),
          .piece_count = vocabulary.size()};
}

BytePairs parse_byte_pairs(const Setting& model, Vocabulary& vocabulary) {
  if (model["dropout"] && model["dropout"].number() != 0) model["dropout"].refuse();
  model["ignore_merges"].require_default(false);
  for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (model[affix] && !model[affix].text().empty()) model[affix].refuse();
  }
  enter_all(model["vocab"], vocabulary);
  try {
    BytePairs pairs(vocabulary);
    model["merges"].for_each([&](const std::string&, const Setting& merge) {
      if (!merge.element(0)) return add_merge(merge.text(), pairs, vocabulary);
      pairs.add_merge(merge.element(0).text(), merge.element(1).text(), vocabulary);
    });
    return pairs;
  } catch (const ValueError& error) {
    model.fail_expecting(fmt::format("a whole byte-level BPE: {}", error.what()));
  }
}

Unigram parse_unigram(const Setting& model, Vocabulary& vocabulary) {
  model["byte_fallback"].require_default(false);
  std::vector<double> scores;
  model["vocab"].for_each([&](const std::string&, const Setting& entry) {
    vocabulary.enter(entry.element(0).text(), vocabulary.size());
    scores.push_back(entry.element(1).number());
  });
  const int32_t unknown_id = model["unk_id"].index();
  if (unknown_id >= vocabulary.size()) model["unk_id"].fail_expecting("an id in the vocabulary");
  return {std::move(scores), unknown_id};
}

}  // namespace

void read_description(const Setting& description, Pipeline& pipeline) {
  pipeline.normalizer = Normalizer::parse(description["normalizer"]);
  pipeline.pre_tokenizer = PreTokenizer::parse(description["pre_tokenizer"]);

  // Each model goes with one way of splitting. The files of the first ones name no type.
  const Setting model = description["model"];
  const auto expect = [&](std::string_view type) {
    if (model["type"]) model["type"].require_one_of({type});
  };
  switch (pipeline.pre_tokenizer.kind) {
    case PreTokenizer::Kind::kBert:
      expect("WordPiece");
      pipeline.model = parse_word_piece(model, pipeline.vocabulary);
      break;
    case PreTokenizer::Kind::kByteLevel:
      expect("BPE");
      pipeline.model = parse_byte_pairs(model, pipeline.vocabulary);
      break;
    default: expect("Unigram"); pipeline.model = parse_unigram(model, pipeline.vocabulary);
  }
}

void read_word_list(std::string_view content, const std::filesystem::path& file,
                    const std::string& unknown_token, Pipeline& pipeline) {
  Vocabulary& vocabulary = pipeline.vocabulary;
  std::istringstream lines{std::string(content)};
  for (std::string line; std::getline(lines, line);) {
    require(is_valid_utf8(line), "{}:{}: not UTF-8", file, vocabulary.size() + 1);
    vocabulary.enter(std::string(trim_end(line)), vocabulary.size());
  }
  const std::optional<int32_t> unknown_id = vocabulary.find(unknown_token);
  require(unknown_id.has_value(), "{}: the tokenizer's vocabulary lacks {}", file, unknown_token);
  pipeline.model = WordPiece{.unknown_id = *unknown_id, .piece_count = vocabulary.size()};
}

void read_byte_pairs(const Setting& vocabulary, std::string_view merges,
                     const std::filesystem::path& merges_file, Pipeline& pipeline) {
  pipeline.normalizer = Normalizer::parse(Setting(merges_file));
  pipeline.pre_tokenizer = {PreTokenizer::Kind::kByteLevel};
  enter_all(vocabulary, pipeline.vocabulary);
  try {
    BytePairs& model = pipeline.model.emplace<BytePairs>(BytePairs(pipeline.vocabulary));
    std::istringstream lines{std::string(merges)};
    for (std::string line; std::getline(lines, line);) {
      line = without_line_ending(line);
      if (!line.empty() && !line.starts_with("#version"))
        add_merge(line, model, pipeline.vocabulary);
    }
    // Each token but the bytes and the special ones is made by a merge.
    const int32_t tokens = pipeline.vocabulary.size();
    require(tokens - 256 - model.merge_count() <= std::max(64, tokens / 10),
            "it has only {} merges for {} tokens; is it cut short?", model.merge_count(), tokens);
  } catch (const ValueError& error) {
    fail("{}: {}", merges_file, error.what());
  }
}

}  // namespace tapegrad::io
