#include "tokenizer/post_processor.h"

#include <algorithm>

#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

/// The shorter text stays whole if it fits in half the room. Otherwise each gets half, and an odd
/// token goes to the longer. On a tie the second counts as the longer.
void truncate_longest_first(std::span<const int32_t>& first, std::span<const int32_t>& second,
                            size_t room) {
  const bool first_is_longer = first.size() > second.size();
  auto& shorter = first_is_longer ? second : first;
  auto& longer = first_is_longer ? first : second;
  shorter = shorter.first(std::min(shorter.size(), room / 2));
  longer = longer.first(room - shorter.size());
}

void truncate(std::span<const int32_t>& first, std::span<const int32_t>& second, size_t room,
              Truncation truncation) {
  if (truncation == Truncation::kLongestFirst) return truncate_longest_first(first, second, room);
  const bool cuts_first = truncation == Truncation::kOnlyFirst;
  auto& cut = cuts_first ? first : second;
  const size_t kept = (cuts_first ? second : first).size();
  require(kept < room,
          "truncation is only_{}, but the other text alone fills all {} places for tokens",
          cuts_first ? "first" : "second", room);
  cut = cut.first(room - kept);
}

int32_t parse_id(const Setting& id, int32_t vocabulary_size) {
  if (id.index() >= vocabulary_size) id.fail_expecting("an id in the vocabulary");
  return id.index();
}

std::vector<Slot> parse_slots(const Setting& processor, bool is_pair, int32_t vocabulary_size) {
  const Setting pieces = processor[is_pair ? "pair" : "single"];
  std::vector<Slot> slots;
  pieces.for_each([&](const std::string&, const Setting& piece) {
    if (const Setting text = piece["Sequence"]) {
      slots.push_back({text["id"].text() == "A" ? Slot::Kind::kFirstText : Slot::Kind::kSecondText,
                       text["type_id"].index()});
      return;
    }
    const Setting token = piece["SpecialToken"];
    const Setting ids = processor["special_tokens"][token["id"].text()]["ids"];
    if (!ids) ids.fail_expecting("a list of ids");
    ids.for_each([&](const std::string&, const Setting& id) {
      slots.push_back(
          {Slot::Kind::kSpecialToken, token["type_id"].index(), parse_id(id, vocabulary_size)});
    });
  });
  if (std::ranges::count(slots, Slot::Kind::kFirstText, &Slot::kind) != 1 ||
      std::ranges::count(slots, Slot::Kind::kSecondText, &Slot::kind) != (is_pair ? 1 : 0)) {
    pieces.fail_expecting("a template that uses each text once");
  }
  return slots;
}

}  // namespace

Templates Templates::for_bert(int32_t cls_id, int32_t sep_id) {
  Templates templates;
  templates.single = {{.kind = Slot::Kind::kSpecialToken, .token_id = cls_id},
                      {.kind = Slot::Kind::kFirstText},
                      {.kind = Slot::Kind::kSpecialToken, .token_id = sep_id}};
  templates.pair = templates.single;
  templates.pair.push_back({.kind = Slot::Kind::kSecondText, .type_id = 1});
  templates.pair.push_back({.kind = Slot::Kind::kSpecialToken, .type_id = 1, .token_id = sep_id});
  return templates;
}

Templates Templates::for_roberta(int32_t cls_id, int32_t sep_id) {
  Templates templates = for_bert(cls_id, sep_id);
  templates.pair.insert(templates.pair.end() - 2, templates.pair.back());
  for (Slot& slot : templates.pair) slot.type_id = 0;
  templates.trims_offsets = true;
  return templates;
}

Templates Templates::plain() {
  const Slot first{.kind = Slot::Kind::kFirstText};
  return {{first}, {first, {.kind = Slot::Kind::kSecondText, .type_id = 1}}};
}

Templates Templates::for_whisper(std::span<const int32_t> prefix, int32_t end_id) {
  Templates templates;
  for (const int32_t id : prefix) {
    templates.single.push_back({.kind = Slot::Kind::kSpecialToken, .token_id = id});
  }
  templates.single.push_back({.kind = Slot::Kind::kFirstText});
  templates.pair = templates.single;
  templates.single.push_back({.kind = Slot::Kind::kSpecialToken, .token_id = end_id});
  templates.pair.push_back({.kind = Slot::Kind::kSecondText, .type_id = 1});
  templates.pair.push_back({.kind = Slot::Kind::kSpecialToken, .type_id = 1, .token_id = end_id});
  return templates;
}

Templates Templates::parse(const Setting& processor, int32_t vocabulary_size) {
  processor["type"].require_one_of(
      {"TemplateProcessing", "BertProcessing", "RobertaProcessing", "ByteLevel"});
  if (processor["type"].text() == "ByteLevel") {
    Templates templates = plain();
    templates.trims_offsets = processor["trim_offsets"].flag_or(true);
    return templates;
  }
  if (const std::string type = processor["type"].text(); type != "TemplateProcessing") {
    const int32_t cls_id = parse_id(processor["cls"].element(1), vocabulary_size);
    const int32_t sep_id = parse_id(processor["sep"].element(1), vocabulary_size);
    if (type == "BertProcessing") return for_bert(cls_id, sep_id);
    Templates templates = for_roberta(cls_id, sep_id);
    templates.trims_offsets = processor["trim_offsets"].flag_or(true);
    return templates;
  }
  return {parse_slots(processor, /*is_pair=*/false, vocabulary_size),
          parse_slots(processor, /*is_pair=*/true, vocabulary_size)};
}

Encoding fill_template(const std::vector<Slot>& slots, std::span<const int32_t> first,
                       std::span<const int32_t> second, int64_t max_length, Truncation truncation) {
  const int64_t specials = std::ranges::count(slots, Slot::Kind::kSpecialToken, &Slot::kind);
  require(max_length > specials,
          "a max_length of {} leaves no room for text beside the {} special tokens", max_length,
          specials);
  const auto room = static_cast<size_t>(max_length - specials);

  Encoding encoding{.truncated = first.size() + second.size() > room};
  if (encoding.truncated) truncate(first, second, room, truncation);
  encoding.ids.reserve(specials + first.size() + second.size());
  encoding.type_ids.reserve(encoding.ids.capacity());
  for (const Slot& slot : slots) {
    std::span<const int32_t> ids(&slot.token_id, 1);
    if (slot.kind != Slot::Kind::kSpecialToken) {
      const bool is_first = slot.kind == Slot::Kind::kFirstText;
      ids = is_first ? first : second;
      (is_first ? encoding.first : encoding.second) = {std::ssize(encoding.ids),
                                                       std::ssize(encoding.ids) + std::ssize(ids)};
    }
    encoding.ids.insert(encoding.ids.end(), ids.begin(), ids.end());
    encoding.type_ids.resize(encoding.ids.size(), slot.type_id);
  }
  return encoding;
}

}  // namespace tapegrad::io
