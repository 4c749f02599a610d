#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>

namespace tapegrad::io {

/// Keeps keys in the order of the file, so that a config is written back as it was read.
using Json = nlohmann::ordered_json;

/// Throws ValueError, naming the file and line, for bad syntax or absurdly deep nesting.
Json read_json(const std::filesystem::path& path);

/// The same for text that came from `source`.
Json parse_json(std::string_view text, const std::filesystem::path& source);

}  // namespace tapegrad::io
