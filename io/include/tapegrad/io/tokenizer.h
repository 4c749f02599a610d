#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <map>
#include <utility>
#include "tapegrad/io/folder_update.h"

namespace tapegrad::io {

struct Span {
  int64_t begin = 0;
  int64_t end = 0;

  friend bool operator==(Span, Span) = default;
};

/// The tokens of one text, without the special ones that frame it.
struct Tokens {
  std::vector<int32_t> ids;
  /// The bytes of the text that each came from. Tokens that split a character share it.
  std::vector<Span> offsets;
  /// The index of each token's word, as the tokenizer splits words.
  std::vector<int32_t> words;
};

/// A text, or a pair of texts, as a model reads it.
struct Encoding {
  std::vector<int32_t> ids;
  std::vector<int32_t> type_ids;
  /// Whether tokens were dropped to meet `max_length`.
  bool truncated = false;
  /// Where the tokens of each text lie among the ids.
  Span first;
  Span second;
};

/// Which text of a pair loses tokens. With the last two it is an error if that is not enough.
enum class Truncation : uint8_t { kLongestFirst, kOnlyFirst, kOnlySecond };

/// WordPiece, byte-level BPE or Unigram, with the ids and offsets of the `tokenizers` library. It
/// never changes once loaded, so copies are cheap and any number of threads may use one.
class Tokenizer {
 public:
  static constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

  /// Loads tokenizer.json, or else the older files, from a folder or a hub model. A component or
  /// option that is not implemented is refused. The truncation and padding stored in tokenizer.json
  /// are leftovers of its last use, and are not applied.
  static Tokenizer from_pretrained(const std::string& name_or_path);

  /// A Whisper tokenizer that starts texts with this language and task, as generation does.
  Tokenizer for_speech(const std::string& language, const std::string& task) const;

  /// A tokenizer with some keys of tokenizer_config.json changed, given as a JSON object: special
  /// tokens such as "pad_token", or "add_prefix_space".
  Tokenizer with_settings(const std::string& json) const;
  /// A tokenizer in which each of `tokens` is one token wherever it occurs. Those that are new to
  /// the vocabulary get the next ids. Special ones are matched before the text is normalized.
  Tokenizer with_tokens(const std::vector<std::string>& tokens, bool special) const;
  /// The same ids and files, but `frame` adds no special tokens.
  Tokenizer without_special_tokens() const;

  /// Adds the special tokens, which count towards `max_length`. A pair that is too long loses
  /// tokens from the end of its longer text first. Texts must be UTF-8.
  Encoding encode(std::string_view text, std::optional<std::string_view> pair = {},
                  int64_t max_length = kNoLimit) const;

  /// `encode` is `tokenize` followed by `frame`. This may stop once it has more than `enough`
  /// tokens.
  Tokens tokenize(std::string_view text, int64_t enough = kNoLimit) const;
  Encoding frame(std::span<const int32_t> first,
                 std::optional<std::span<const int32_t>> second = {}, int64_t max_length = kNoLimit,
                 Truncation truncation = Truncation::kLongestFirst) const;
  /// Words that are already split. A token's offsets are within its word.
  Tokens tokenize_words(std::span<const std::string> words) const;
  /// As much of both texts as `frame` needs to cut them to `max_length`.
  std::pair<Tokens, Tokens> tokenize_pair(std::string_view first, std::string_view second,
                                          int64_t max_length) const;
  /// How many tokens `frame` adds.
  int64_t special_count(bool pair) const;

  /// Turns tokens back into text. Byte-level tokens may end in the middle of a character.
  std::string decode(std::span<const int32_t> ids) const;

  /// One more than the largest id, added tokens included.
  int64_t vocab_size() const;
  /// The token that has a role such as "pad_token", if there is one.
  std::optional<int32_t> special_id(std::string_view role) const;
  std::optional<int32_t> mask_id() const { return special_id("mask_token"); }
  /// Whether the config names it as special.
  bool is_special(int32_t id) const;
  /// Those, and any other added tokens that are marked so, in ascending order.
  std::vector<int32_t> all_special_ids() const;
  /// The limit in tokenizer_config.json, if it states one. `encode` does not apply it.
  std::optional<int64_t> model_max_length() const;

  std::optional<int32_t> token_to_id(std::string_view token) const;
  /// Throws IndexError for an id outside the vocabulary.
  const std::string& id_to_token(int64_t id) const;

  /// Where it was loaded from.
  const std::filesystem::path& folder() const;
  /// What is saved, by name: the files that it was loaded from, without paths, and with the
  /// settings that Transformers would otherwise assume differently.
  const std::map<std::string, std::string>& files() const;
  /// The other files in `folder` that would be loaded along with those, or in their place.
  std::vector<std::string> conflicts_in(const std::filesystem::path& folder) const;

  /// Writes the files, in place of any other tokenizer's. A conflicting file that is not part of
  /// one is an error.
  void save_pretrained(const std::filesystem::path& folder) const;
  /// The same, as part of a larger update.
  void save(const FolderUpdate& update, bool may_remove_conflicts = false) const;

 private:
  struct State;

  explicit Tokenizer(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  Tokenizer with_files(std::map<std::string, std::string> files) const;

  std::shared_ptr<const State> state_;
  bool adds_special_tokens_ = true;
};

}  // namespace tapegrad::io
