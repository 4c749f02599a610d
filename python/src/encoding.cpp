// Batches of texts as padded arrays, which tapegrad/tokenizer.py wraps.

#include "bindings.h"
#include "tapegrad/core/error.h"
#include "tapegrad/io/text.h"
#include "tapegrad/io/tokenizer.h"
#include "tapegrad/kernels/creation.h"

namespace tapegrad::python {
namespace {

/// A text, or its words.
using Input = std::variant<std::string, std::vector<std::string>>;

struct EncodingOptions {
  std::optional<int64_t> max_length;
  io::Truncation truncation;
  /// If it is set, what does not fit goes into further rows, which overlap by so many tokens.
  std::optional<int64_t> stride;
  bool with_offsets;
};

/// One of the texts of a pair, or the only one.
struct Side {
  const Input* input = nullptr;
  io::Tokens tokens;
};

/// One row of the arrays: an encoding, and where its tokens start among each side's.
struct Window {
  io::Encoding encoding;
  std::array<int64_t, 2> starts{};
};

struct EncodedInput {
  std::array<Side, 2> sides;
  std::vector<Window> windows;
};

/// From bytes to characters, as Python counts them.
void convert_offsets(Side& side) {
  const auto* words = std::get_if<std::vector<std::string>>(side.input);
  std::string_view text;
  size_t bytes = 0;
  int64_t characters = 0;
  const auto in_characters = [&](size_t offset) {
    const auto [low, high] = std::minmax(bytes, offset);
    characters += (offset < bytes ? -1 : 1) * io::count_characters(text.substr(low, high - low));
    bytes = offset;
    return characters;
  };
  for (size_t i = 0; i < side.tokens.ids.size(); ++i) {
    if (words != nullptr) std::tie(bytes, characters) = std::pair(0, 0);
    text = words != nullptr ? (*words)[side.tokens.words[i]] : std::get<std::string>(*side.input);
    io::Span& span = side.tokens.offsets[i];
    span = {in_characters(span.begin), in_characters(span.end)};
  }
}

std::vector<Window> frame_windows(const io::Tokenizer& tokenizer, const std::array<Side, 2>& sides,
                                  const EncodingOptions& options) {
  const bool is_pair = sides[1].input != nullptr;
  const auto frame = [&](const std::array<int64_t, 2>& starts) {
    const auto rest = [&](int side) {
      return std::span(sides[side].tokens.ids).subspan(starts[side]);
    };
    return Window{
        tokenizer.frame(rest(0), is_pair ? std::optional(rest(1)) : std::nullopt,
                        options.max_length.value_or(io::Tokenizer::kNoLimit), options.truncation),
        starts};
  };
  std::vector<Window> windows{frame({})};
  while (options.stride && windows.back().encoding.truncated) {
    if (is_pair && options.truncation == io::Truncation::kLongestFirst)
      throw ValueError("a pair overflows only with the truncation only_first or only_second");
    const int side = options.truncation == io::Truncation::kOnlySecond ? 1 : 0;
    auto [encoding, starts] = windows.back();
    const auto [begin, end] = side == 0 ? encoding.first : encoding.second;
    if (end - begin <= *options.stride) {
      throw ValueError("the stride must be below the " + std::to_string(end - begin) +
                       " tokens of the text that fit in a row");
    }
    starts[side] += end - begin - *options.stride;
    windows.push_back(frame(starts));
  }
  return windows;
}

EncodedInput encode_one(const io::Tokenizer& tokenizer, const Input& text, const Input* pair,
                        const EncodingOptions& options) {
  EncodedInput encoded{{Side{&text}, Side{pair}}};
  auto& [first, second] = encoded.sides;
  const int64_t enough =
      options.max_length && !options.stride ? *options.max_length : io::Tokenizer::kNoLimit;
  if (const auto* words = std::get_if<1>(&text)) {
    first.tokens = tokenizer.tokenize_words(*words);
    if (pair != nullptr) second.tokens = tokenizer.tokenize_words(std::get<1>(*pair));
  } else if (pair != nullptr) {
    std::tie(first.tokens, second.tokens) =
        tokenizer.tokenize_pair(std::get<0>(text), std::get<0>(*pair), enough);
  } else {
    first.tokens = tokenizer.tokenize(std::get<0>(text), enough);
  }
  for (Side& side : encoded.sides) {
    if (options.with_offsets && side.input != nullptr) convert_offsets(side);
  }
  encoded.windows = frame_windows(tokenizer, encoded.sides, options);
  return encoded;
}

/// The arrays of a batch, a row at a time. A token that is of no text has -1 as its word and text.
class PaddedRows {
 public:
  PaddedRows(int64_t rows, int64_t length, int32_t pad_id, bool with_offsets) : length_(length) {
    const auto make = [&](const char* name, const Shape& shape, int64_t value) {
      const Tensor array = full(shape, static_cast<double>(value), {.dtype = DType::kInt64});
      arrays_.emplace(name, array);
      return array.mutable_data<int64_t>();
    };
    ids_ = make("input_ids", {rows, length}, pad_id);
    mask_ = make("attention_mask", {rows, length}, 0);
    types_ = make("token_type_ids", {rows, length}, 0);
    words_ = make("word_ids", {rows, length}, -1);
    texts_ = make("sequence_ids", {rows, length}, -1);
    samples_ = make("overflow_to_sample_mapping", {rows}, 0);
    if (with_offsets) offsets_ = make("offset_mapping", {rows, length, 2}, 0);
  }

  void add(int64_t sample, const std::array<Side, 2>& sides, const Window& window) {
    const io::Encoding& encoding = window.encoding;
    const int64_t first = next_row_ * length_;
    samples_[next_row_++] = sample;
    std::ranges::copy(encoding.ids, ids_ + first);
    std::ranges::copy(encoding.type_ids, types_ + first);
    std::fill_n(mask_ + first, encoding.ids.size(), 1);
    for (const int side : {0, 1}) {
      const auto [begin, end] = side == 0 ? encoding.first : encoding.second;
      for (int64_t i = first + begin, token = window.starts[side]; i < first + end; ++i, ++token) {
        words_[i] = sides[side].tokens.words[token];
        texts_[i] = side;
        if (offsets_ == nullptr) continue;
        offsets_[2 * i] = sides[side].tokens.offsets[token].begin;
        offsets_[2 * i + 1] = sides[side].tokens.offsets[token].end;
      }
    }
  }

  const TensorsByName& arrays() const { return arrays_; }

 private:
  int64_t length_;
  int64_t next_row_ = 0;
  TensorsByName arrays_;
  int64_t *ids_, *mask_, *types_, *words_, *texts_, *samples_;
  int64_t* offsets_ = nullptr;
};

/// Rows are as long as the longest, or `shortest` if that is more, rounded up to a `multiple`.
TensorsByName encode_padded(const io::Tokenizer& tokenizer, const std::vector<Input>& texts,
                            const std::optional<std::vector<Input>>& pairs,
                            const EncodingOptions& options, int64_t shortest, int64_t multiple) {
  if (pairs && pairs->size() != texts.size())
    throw ValueError("there must be as many pairs as texts");
  std::vector<EncodedInput> encoded(texts.size());
  parallel_for(std::ssize(texts), 64, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      encoded[i] = encode_one(tokenizer, texts[i], pairs ? &(*pairs)[i] : nullptr, options);
  });

  int64_t count = 0;
  int64_t length = shortest;
  for (const EncodedInput& input : encoded) {
    count += std::ssize(input.windows);
    length = std::max(length, std::ssize(input.windows[0].encoding.ids));
  }
  PaddedRows rows(count, length + (multiple - length % multiple) % multiple,
                  tokenizer.special_id("pad_token").value_or(0), options.with_offsets);
  for (int64_t i = 0; i < std::ssize(encoded); ++i) {
    for (const Window& window : encoded[i].windows) rows.add(i, encoded[i].sides, window);
  }
  return rows.arrays();
}

}  // namespace

void bind_encoding(py::module_& module) {
  py::enum_<io::Truncation>(module, "Truncation")
      .value("longest_first", io::Truncation::kLongestFirst)
      .value("only_first", io::Truncation::kOnlyFirst)
      .value("only_second", io::Truncation::kOnlySecond);
  py::class_<EncodingOptions>(module, "EncodingOptions")
      .def(py::init<std::optional<int64_t>, io::Truncation, std::optional<int64_t>, bool>());
  module.def("encode_padded", encode_padded, kComputes);
}

}  // namespace tapegrad::python
