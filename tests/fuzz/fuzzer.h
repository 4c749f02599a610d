#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace tapegrad::fuzz {

// The targets. Each has its seeds in the folder of its name.
void checkpoint(std::string_view input);
void config(std::string_view input);
void conll(std::string_view input);
void delimited(std::string_view input);
void examples(std::string_view input);
void json_table(std::string_view input);
void pytorch(std::string_view input);
void safetensors(std::string_view input);
void sentencepiece(std::string_view input);
void squad(std::string_view input);
void tokenizer(std::string_view input);
void workbook(std::string_view input);

/// Ends the run with a finding unless `holds`.
void check(bool holds, std::string_view promise);

/// False if `parse` throws a tapegrad::Error. Any other exception, or any outside, is a finding.
bool accepts(const std::function<void()>& parse);

/// Removes the input's first part and returns it. Parts end at a form feed.
std::string_view take_part(std::string_view& input);

/// The folder for an input's files, which is empty when a target begins.
const std::filesystem::path& folder();
std::filesystem::path write(const char* name, std::string_view content);

}  // namespace tapegrad::fuzz
