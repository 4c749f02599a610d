#pragma once

// What a table's cell may hold besides plain text. These throw without naming the row.

#include "example_source.h"

namespace tapegrad::data {

/// The parts between any of the `marks`, trimmed, and without those that are blank.
Names split_at_any(std::string_view text, std::string_view marks);

/// A JSON list, or a list, tuple or set of quoted texts as Python or NumPy prints it.
bool is_list(const io::Cell& cell);
/// The items of a list, which if printed may also be unquoted. Nothing for any other cell.
std::optional<Names> list_in(const io::Cell& cell);

/// The labels that apply: a list, an object of 0 and 1, or a text with `delimiter` between them.
Names labels_in(const io::Cell& cell, const std::string& delimiter);
/// Whether a 0, 1, true or false says that a label applies. A blank counts as 0.
bool applies(std::string_view value, std::string_view label);

/// Whether it is JSON in the form that tag_spans takes.
bool holds_spans(const io::Cell& cell);
/// The words of `text` with IOB tags. `spans` is JSON: a list of [start, end, label] or of objects
/// with those keys, or an object with such a list in "entities". Offsets count characters.
Example tag_spans(std::string_view text, std::string_view spans);

}  // namespace tapegrad::data
