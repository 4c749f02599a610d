#pragma once

#include <optional>
#include <span>

#include "table/record_reader.h"

namespace tapegrad::io {

/// What looks like a title: a lone cell, a few lines above the start of a wider table.
struct Title {
  int64_t line = 0;
  int64_t header_line = 0;
  /// If not, it may be the header after all, of a single column or with unnamed ones.
  bool is_certain = false;
};

constexpr size_t kRecordsForTitle = 50;

/// `records` are the first few of a file that has a header.
std::optional<Title> find_title(std::span<const Record> records);

}  // namespace tapegrad::io
