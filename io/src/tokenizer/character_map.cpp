#include "tokenizer/character_map.h"

#include <openssl/evp.h>
#include <utf8proc.h>

#include <cstring>
#include <utility>

#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

std::string_view take_character(std::string_view& text) {
  const auto start = text.begin();
  take_code_point(text);
  return {start, text.begin()};
}

std::string_view take_grapheme(std::string_view& text) {
  const auto start = text.begin();
  int32_t state = 0;
  auto previous = static_cast<int32_t>(take_code_point(text));
  for (std::string_view rest = text; !rest.empty(); text = rest) {
    const auto next = static_cast<int32_t>(take_code_point(rest));
    if (utf8proc_grapheme_break_stateful(std::exchange(previous, next), next, &state)) break;
  }
  return {start, text.begin()};
}

}  // namespace

CharacterMap::CharacterMap(std::string_view bytes) {
  uint32_t trie_bytes = 0;
  if (bytes.size() >= 4) std::memcpy(&trie_bytes, bytes.data(), 4);
  require(trie_bytes >= 4 && trie_bytes <= bytes.size() - 4, "the character map is damaged");
  trie_.resize(trie_bytes / 4);
  std::memcpy(trie_.data(), &bytes[4], trie_.size() * 4);
  replacements_ = bytes.substr(4 + trie_bytes);
}

CharacterMap CharacterMap::from_base64(const Setting& encoded) {
  const std::string base64 = encoded.text();
  std::string bytes(base64.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(base64.data()),
                                   static_cast<int>(base64.size()));
  bytes.resize(std::max(size, 0));
  try {
    return CharacterMap(bytes);
  } catch (const ValueError&) {
    encoded.fail_expecting("a trie and its strings, in base64");
  }
}

std::optional<std::string_view> CharacterMap::find(std::string_view part) const {
  // A unit has its label in the low byte, a flag for a leaf below it, and its children's offset.
  const auto unit = [&](uint32_t node) { return node < trie_.size() ? trie_[node] : UINT32_MAX; };
  const auto children = [&](uint32_t node) {
    return node ^ (unit(node) >> 10 << ((unit(node) & 0x200) != 0 ? 8 : 0));
  };
  uint32_t node = 0;
  for (const unsigned char byte : part) {
    node = children(node) ^ byte;
    if (byte == 0 || (unit(node) & 0x800000FF) != byte) break;
    if ((unit(node) & 0x100) == 0) continue;
    const uint32_t start = unit(children(node)) & 0x7FFFFFFF;
    if (start < replacements_.size()) return &replacements_[start];
  }
  return std::nullopt;
}

bool CharacterMap::replace(TracedView part, Traced& result) const {
  std::optional<std::string_view> replacement = find(part.text);
  if (!replacement) return false;
  // New characters take the places of the old, one for one, and any more that of the last.
  uint32_t origin = 0;
  for (std::string_view old = part.text; !replacement->empty();) {
    if (!old.empty()) origin = part.of(take_character(old)).origins[0];
    result.append(take_code_point(*replacement), origin);
  }
  return true;
}

Traced CharacterMap::operator()(TracedView input) const {
  constexpr size_t kLongestGrapheme = 5;
  Traced result;
  for (std::string_view rest = input.text; !rest.empty();) {
    std::string_view grapheme = take_grapheme(rest);
    if (grapheme.size() <= kLongestGrapheme && replace(input.of(grapheme), result)) continue;
    while (!grapheme.empty()) {
      const TracedView character = input.of(take_character(grapheme));
      if (!replace(character, result)) result.append(character);
    }
  }
  return result;
}

}  // namespace tapegrad::io
