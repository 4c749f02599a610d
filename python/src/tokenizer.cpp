// The tokenizer, which tapegrad/tokenizer.py wraps.

#include "tapegrad/io/tokenizer.h"
#include "bindings.h"
#include "tapegrad/core/error.h"
#include "tapegrad/io/hub.h"
#include "tapegrad/io/text.h"
#include "tapegrad/models/model_config.h"

namespace tapegrad::python {
namespace {

using Texts = std::vector<std::string>;

struct EncodedText {
  io::Encoding encoding;
  /// Two for each token, in characters.
  std::vector<int64_t> offsets;
};

void add_offsets(std::string_view text, const io::Tokens& tokens, io::Span place,
                 std::vector<int64_t>& offsets) {
  size_t bytes = 0;
  int64_t characters = 0;
  const auto in_characters = [&](size_t offset) {
    const auto [low, high] = std::minmax(bytes, offset);
    characters += (offset < bytes ? -1 : 1) * io::count_characters(text.substr(low, high - low));
    bytes = offset;
    return characters;
  };
  for (int64_t i = place.begin; i < place.end; ++i) {
    offsets[2 * i] = in_characters(tokens.offsets[i - place.begin].begin);
    offsets[2 * i + 1] = in_characters(tokens.offsets[i - place.begin].end);
  }
}

EncodedText encode_one(const io::Tokenizer& tokenizer, const std::string& text,
                       const std::string* pair, int64_t max_length, io::Truncation truncation,
                       bool with_offsets) {
  const auto [first, second] = pair != nullptr
                                   ? tokenizer.tokenize_pair(text, *pair, max_length)
                                   : std::pair(tokenizer.tokenize(text, max_length), io::Tokens());
  EncodedText result{pair != nullptr
                         ? tokenizer.frame(first.ids, second.ids, max_length, truncation)
                         : tokenizer.frame(first.ids, {}, max_length, truncation)};
  if (!with_offsets) return result;
  result.offsets.resize(2 * result.encoding.ids.size());
  add_offsets(text, first, result.encoding.first, result.offsets);
  if (pair != nullptr) add_offsets(*pair, second, result.encoding.second, result.offsets);
  return result;
}

TensorsByName encode_padded(const io::Tokenizer& tokenizer, const Texts& texts,
                            const std::optional<Texts>& pairs, std::optional<int64_t> max_length,
                            io::Truncation truncation, bool with_offsets) {
  if (pairs && pairs->size() != texts.size())
    throw ValueError("there must be as many pairs as texts");
  const int64_t count = std::ssize(texts);
  std::vector<EncodedText> rows(count);
  parallel_for(count, 64, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      rows[i] = encode_one(tokenizer, texts[i], pairs ? &(*pairs)[i] : nullptr,
                           max_length.value_or(io::Tokenizer::kNoLimit), truncation, with_offsets);
    }
  });

  int64_t length = 0;
  for (const EncodedText& row : rows) length = std::max(length, std::ssize(row.encoding.ids));
  std::vector<int64_t> ids(count * length, tokenizer.pad_id());
  std::vector<int64_t> mask(ids.size());
  std::vector<int64_t> types(ids.size());
  std::vector<int64_t> offsets(with_offsets ? 2 * ids.size() : 0);
  for (int64_t i = 0; i < count; ++i) {
    const io::Encoding& encoding = rows[i].encoding;
    std::ranges::copy(encoding.ids, ids.begin() + i * length);
    std::ranges::copy(encoding.type_ids, types.begin() + i * length);
    std::fill_n(mask.begin() + i * length, encoding.ids.size(), 1);
    if (with_offsets) std::ranges::copy(rows[i].offsets, offsets.begin() + 2 * i * length);
  }
  TensorsByName arrays{{"input_ids", Tensor::from(ids, {count, length})},
                       {"attention_mask", Tensor::from(mask, {count, length})},
                       {"token_type_ids", Tensor::from(types, {count, length})}};
  if (with_offsets) arrays["offset_mapping"] = Tensor::from(offsets, {count, length, 2});
  return arrays;
}

/// Nothing if the tokenizer's folder has no encoder model.
std::optional<models::ModelConfig> model_config_beside(const io::Tokenizer& tokenizer) try {
  return models::ModelConfig::load(tokenizer.folder());
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

void bind_tokenizer(py::module_& module) {
  py::enum_<io::Truncation>(module, "Truncation")
      .value("longest_first", io::Truncation::kLongestFirst)
      .value("only_first", io::Truncation::kOnlyFirst)
      .value("only_second", io::Truncation::kOnlySecond);
  py::class_<io::Tokenizer>(module, "Tokenizer")
      .def(py::init([](const std::string& name_or_path, const std::string& revision,
                       const Notify& notify) {
        const Unlocked unlocked;
        const io::HubOptions options{.parts = {io::ModelPart::kTokenizer},
                                     .revision = revision,
                                     .progress = poll_during_download,
                                     .notify = notify};
        auto tokenizer = io::Tokenizer::from_pretrained(io::resolve_model(name_or_path, options));
        if (const auto config = model_config_beside(tokenizer)) {
          config->require_whole_vocabulary(tokenizer.vocab_size(), tokenizer.folder());
        }
        return tokenizer;
      }))
      .def("for_speech", &io::Tokenizer::for_speech, kReleasesGil)
      .def("encode_padded", encode_padded, kComputes)
      .def("decode",
           [](const io::Tokenizer& tokenizer, const std::vector<int32_t>& ids) {
             return py::bytes(tokenizer.decode(ids));
           })
      .def("vocab_size", &io::Tokenizer::vocab_size)
      .def("pad_id", &io::Tokenizer::pad_id)
      .def("mask_id", &io::Tokenizer::mask_id)
      .def("model_max_length", &io::Tokenizer::model_max_length)
      .def("model_positions",
           [](const io::Tokenizer& tokenizer) {
             const auto config = model_config_beside(tokenizer);
             return config ? std::optional(config->spec().max_length) : std::nullopt;
           })
      .def("token_to_id", &io::Tokenizer::token_to_id)
      .def("id_to_token", &io::Tokenizer::id_to_token)
      .def("save_pretrained", &io::Tokenizer::save_pretrained, kReleasesGil);
}

}  // namespace tapegrad::python
