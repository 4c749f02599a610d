// The numbers of fields and of their values are those of sentencepiece_model.proto.

#include "tokenizer/sentencepiece.h"

#include <cmath>
#include <protozero/pbf_reader.hpp>

#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

using protozero::pbf_reader;
using protozero::tag_and_type;
using Wire = protozero::pbf_wire_type;

struct SentencePiece {
  enum Type : int32_t { kNormal = 1, kUnknown = 2, kControl = 3 };

  std::string text;
  float score = 0;
  int32_t type = kNormal;
};

struct SentencePieceModel {
  static constexpr int32_t kUnigram = 1;

  std::vector<SentencePiece> pieces;
  int32_t algorithm = kUnigram;
  /// Absent from a file that is cut short, since it comes after the pieces.
  std::optional<std::string> character_map;
};

SentencePiece parse_piece(pbf_reader message) {
  SentencePiece piece;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case tag_and_type(1, Wire::length_delimited): piece.text = message.get_string(); break;
      case tag_and_type(2, Wire::fixed32): piece.score = message.get_float(); break;
      case tag_and_type(3, Wire::varint): piece.type = message.get_enum(); break;
      default: message.skip();
    }
  }
  return piece;
}

SentencePieceModel parse_sentencepiece(pbf_reader message) {
  SentencePieceModel model;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case tag_and_type(1, Wire::length_delimited):
        model.pieces.push_back(parse_piece(message.get_message()));
        break;
      case tag_and_type(2, Wire::length_delimited):
        if (pbf_reader trainer = message.get_message(); trainer.next(3, Wire::varint))
          model.algorithm = trainer.get_enum();
        break;
      case tag_and_type(3, Wire::length_delimited): {
        pbf_reader normalizer = message.get_message();
        model.character_map =
            normalizer.next(2, Wire::length_delimited) ? normalizer.get_string() : "";
        break;
      }
      default: message.skip();
    }
  }
  return model;
}

}  // namespace

std::vector<std::string> read_sentencepiece(std::string_view content,
                                            const std::filesystem::path& file, bool lowers_case,
                                            Pipeline& pipeline) try {
  const SentencePieceModel model = parse_sentencepiece({content.data(), content.size()});
  const auto unknown =
      std::ranges::find(model.pieces, SentencePiece::kUnknown, &SentencePiece::type);
  require(model.character_map && unknown != model.pieces.end(),
          "it is cut short, or is not a SentencePiece model");
  require(model.algorithm == SentencePieceModel::kUnigram, "only a unigram model is supported");

  std::vector<double> scores;
  std::vector<std::string> controls;
  for (const SentencePiece& piece : model.pieces) {
    require(is_valid_utf8(piece.text) && std::isfinite(piece.score), "piece {} is damaged",
            scores.size());
    pipeline.vocabulary.enter(piece.text, pipeline.vocabulary.size());
    scores.push_back(piece.score);
    if (piece.type == SentencePiece::kControl) controls.push_back(piece.text);
  }
  pipeline.model = Unigram(std::move(scores), static_cast<int32_t>(unknown - model.pieces.begin()));
  pipeline.normalizer = Normalizer::for_deberta(*model.character_map, lowers_case);
  pipeline.pre_tokenizer = {PreTokenizer::Kind::kMetaspace, /*adds_prefix_space=*/true};
  return controls;
} catch (const protozero::exception&) {
  fail("{}: it is cut short, or is not a SentencePiece model", file);
} catch (const ValueError& error) {
  fail("{}: {}", file, error.what());
}

}  // namespace tapegrad::io
