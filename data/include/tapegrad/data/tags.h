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

/// The entities that IOB, IOE or IOBES tags mark. As in conlleval and seqeval, an I- may start an
/// entity. L- and U- count as E- and S-, and a tag without a prefix as an I-.
std::vector<Entity> entities_in(std::span<const std::string_view> tags);
/// "PER" for "B-PER"; empty for "O".
std::string_view entity_type(std::string_view tag);

}  // namespace tapegrad::data
