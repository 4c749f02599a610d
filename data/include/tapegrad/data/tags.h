#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace tapegrad::data {

/// A run of words of one type.
struct Entity {
  std::string_view type;
  size_t begin;
  size_t end;

  friend auto operator<=>(const Entity&, const Entity&) = default;
};

/// The entities that IOB, IOE or IOBES tags mark, in either case. As in conlleval and seqeval, an
/// I- may start an entity. M- counts as I-, L- as E-, U- and W- as S-, and a tag without a prefix
/// as I-.
std::vector<Entity> entities_in(std::span<const std::string_view> tags);
/// "PER" for "B-PER" or "PER-B"; empty for "O".
std::string_view entity_type(std::string_view tag);

/// Whether it has both a position and a type, as "B-PER" does.
bool has_prefix(std::string_view tag);
/// That, or "O".
bool is_scheme_tag(std::string_view tag);

}  // namespace tapegrad::data
