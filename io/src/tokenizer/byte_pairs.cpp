#include "tokenizer/byte_pairs.h"

#include <queue>

#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

/// Vocabularies spell each byte as a visible character: itself if it is one, or else the next from
/// U+0100 on.
constexpr std::array<char32_t, 256> kSpellingOfByte = [] {
  std::array<char32_t, 256> spellings{};
  char32_t spare = 0x100;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool is_visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    spellings[byte] = is_visible ? byte : spare++;
  }
  return spellings;
}();

int32_t known_id(const std::string& token, const Vocabulary& vocabulary) {
  const std::optional<int32_t> id = vocabulary.find(token);
  require(id.has_value(), "the vocabulary lacks {:?}", token);
  return *id;
}

uint64_t key_of(int32_t left, int32_t right) {
  return uint64_t{static_cast<uint32_t>(left)} << 32 | right;
}

}  // namespace

BytePairs::BytePairs(const Vocabulary& vocabulary) {
  for (size_t byte = 0; byte < 256; ++byte) {
    // UTF-8 never has these, and ModernBERT's vocabulary leaves them out.
    if (byte == 0xC0 || byte == 0xC1 || byte > 0xF4) continue;
    std::string token;
    append_utf8(token, kSpellingOfByte[byte]);
    id_of_byte_[byte] = known_id(token, vocabulary);
  }
}

void BytePairs::add_merge(const std::string& left, const std::string& right,
                          const Vocabulary& vocabulary) {
  merges_[key_of(known_id(left, vocabulary), known_id(right, vocabulary))] = {
      next_rank_++, known_id(left + right, vocabulary)};
}

void BytePairs::encode(std::string_view word, const Vocabulary& /*vocabulary*/,
                       std::vector<Piece>& pieces) const {
  // A symbol lies at its first byte. One that was merged into its left neighbour has no length.
  struct Symbol {
    int32_t id;
    uint32_t length;
    uint32_t previous;
  };
  const auto size = static_cast<uint32_t>(word.size());
  std::vector<Symbol> symbols(size);
  for (uint32_t i = 0; i < size; ++i)
    symbols[i] = {id_of_byte_[static_cast<uint8_t>(word[i])], 1, i - 1};

  const auto merge_at = [&](uint32_t left) -> const Merge* {
    if (left >= size || symbols[left].length == 0 || left + symbols[left].length == size)
      return nullptr;
    const auto found =
        merges_.find(key_of(symbols[left].id, symbols[left + symbols[left].length].id));
    return found == merges_.end() ? nullptr : &found->second;
  };
  using Offer = std::pair<int32_t, uint32_t>;  // The lowest rank first, and then the leftmost.
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  const auto offer = [&](uint32_t left) {
    if (const Merge* merge = merge_at(left)) offers.emplace(merge->rank, left);
  };
  for (uint32_t i = 0; i < size; ++i) offer(i);

  while (!offers.empty()) {
    const auto [rank, left] = offers.top();
    offers.pop();
    const Merge* merge = merge_at(left);
    if (merge == nullptr || merge->rank != rank) continue;  // A neighbour has changed since.
    Symbol& symbol = symbols[left];
    symbol.id = merge->id;
    symbol.length += std::exchange(symbols[left + symbol.length].length, 0);
    if (left + symbol.length < size) symbols[left + symbol.length].previous = left;
    offer(symbol.previous);
    offer(left);
  }
  for (const Symbol& symbol : symbols) {
    if (symbol.length > 0) pieces.push_back({symbol.id, symbol.length});
  }
}

void BytePairs::decode(std::string_view token, std::string& text) {
  while (!token.empty()) {
    const char32_t character = take_code_point(token);
    const auto* spelling = std::ranges::find(kSpellingOfByte, character);
    if (spelling == kSpellingOfByte.end()) {
      append_utf8(text, character);  // Of an added token.
    } else {
      text += static_cast<char>(spelling - kSpellingOfByte.begin());
    }
  }
}

}  // namespace tapegrad::io
