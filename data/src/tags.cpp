#include "tapegrad/data/tags.h"

namespace tapegrad::data {
namespace {

/// Zero if it has none.
char prefix_of(std::string_view tag) {
  const bool has_prefix =
      (tag.size() == 1 || (tag.size() > 2 && (tag[1] == '-' || tag[1] == '_'))) &&
      std::string_view("BIESLU").find(tag[0]) != std::string_view::npos;
  return has_prefix ? tag[0] : '\0';
}

}  // namespace

std::string_view entity_type(std::string_view tag) {
  if (tag == "O") return {};
  if (prefix_of(tag) == '\0') return tag;
  return tag.size() == 1 ? "entity" : tag.substr(2);
}

std::vector<Entity> entities_in(std::span<const std::string_view> tags) {
  std::vector<Entity> entities;
  bool is_open = false;
  for (size_t word = 0; word < tags.size(); ++word) {
    const std::string_view type = entity_type(tags[word]);
    const char prefix = prefix_of(tags[word]);
    const bool is_single = prefix == 'S' || prefix == 'U';
    if (is_open && type == entities.back().type && prefix != 'B' && !is_single) {
      ++entities.back().end;
    } else if (!type.empty()) {
      entities.push_back({type, word, word + 1});
    }
    is_open = !type.empty() && !is_single && prefix != 'E' && prefix != 'L';
  }
  return entities;
}

}  // namespace tapegrad::data
