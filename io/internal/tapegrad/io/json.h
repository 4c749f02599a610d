#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace tapegrad::io {

/// Keeps keys in the order of the file, so that a config is written back as it was read. It finds a
/// key by linear search, so a file may have only 25,000 keys and 100,000 values.
using Json = nlohmann::ordered_json;

/// For large files such as vocabularies: up to 1,000,000 keys and 4,000,000 values.
using SortedJson = nlohmann::json;

/// Parses `text` as a Json or a SortedJson. Throws ValueError, naming `source`, for bad syntax, a
/// repeated key, or a size or depth past the limits, before it builds anything.
template <class Value>
Value parse_json(std::string_view text, const std::filesystem::path& source);

constexpr size_t kMaxJsonBytes = size_t{128} << 20;

/// The content of a file that is to be parsed whole. One that is too large is refused unread.
std::string read_json_text(const std::filesystem::path& path);

Json read_json(const std::filesystem::path& path);

}  // namespace tapegrad::io
