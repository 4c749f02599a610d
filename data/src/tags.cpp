#include "tapegrad/data/tags.h"

namespace tapegrad::data {
namespace {

struct Tag {
  /// B, I, E or S; O outside entities; or zero if the tag has none.
  char position;
  std::string_view type;
};

char position_of(char letter) {
  constexpr std::string_view kLetters = "BIMELSUWbimelsuw";
  const size_t index = kLetters.find(letter);
  return index == std::string_view::npos ? '\0' : "BIIEESSS"[index % 8];
}

Tag parse_tag(std::string_view tag) {
  const auto separates = [](char mark) { return mark == '-' || mark == '_'; };
  if (tag == "O" || tag == "o") return {'O', {}};
  if (tag.size() == 1 && position_of(tag[0]) != '\0') return {position_of(tag[0]), "entity"};
  if (tag.size() > 2) {
    if (separates(tag[1]) && position_of(tag[0]) != '\0')
      return {position_of(tag[0]), tag.substr(2)};
    if (separates(tag[tag.size() - 2]) && (tag.back() == 'B' || tag.back() == 'I'))
      return {tag.back(), tag.substr(0, tag.size() - 2)};
  }
  return {'\0', tag};
}

}  // namespace

std::string_view entity_type(std::string_view tag) { return parse_tag(tag).type; }
bool has_prefix(std::string_view tag) { return tag.size() > 2 && parse_tag(tag).position != '\0'; }
bool is_scheme_tag(std::string_view tag) {
  return has_prefix(tag) || parse_tag(tag).position == 'O';
}

std::vector<Entity> entities_in(std::span<const std::string_view> tags) {
  std::vector<Entity> entities;
  bool is_open = false;
  for (size_t word = 0; word < tags.size(); ++word) {
    const auto [position, type] = parse_tag(tags[word]);
    if (is_open && type == entities.back().type && position != 'B' && position != 'S') {
      ++entities.back().end;
    } else if (!type.empty()) {
      entities.push_back({type, word, word + 1});
    }
    is_open = !type.empty() && position != 'S' && position != 'E';
  }
  return entities;
}

}  // namespace tapegrad::data
