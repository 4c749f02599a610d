#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>

namespace tapegrad::io {

/// Keeps keys in the order of the file, so that a config is written back as it was read.
using Json = nlohmann::ordered_json;

/// For large objects such as vocabularies, where Json's linear search for a key is too slow.
using SortedJson = nlohmann::json;

/// Parses `text` as a Json or a SortedJson. Throws ValueError, naming `source`, for bad syntax, a
/// repeated key or absurdly deep nesting.
template <class Value>
Value parse_json(std::string_view text, const std::filesystem::path& source);

Json read_json(const std::filesystem::path& path);

}  // namespace tapegrad::io
