#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tapegrad::io {

/// False for overlong forms and surrogates too.
bool is_valid_utf8(std::string_view text);

/// `bytes` with U+FFFD for each stray byte or unfinished character, as Python's errors="replace".
std::string to_valid_utf8(std::string_view bytes);

void append_utf8(std::string& text, char32_t code_point);

/// `text` without the Unicode white space at its ends, no-break spaces included.
std::string_view trim(std::string_view text);
std::string_view trim_start(std::string_view text);
std::string_view trim_end(std::string_view text);

/// The parts between runs of Unicode white space.
std::vector<std::string_view> split_at_spaces(std::string_view text);

/// The same, but each punctuation mark and Chinese character is a word by itself, as for BERT.
std::vector<std::string_view> split_into_words(std::string_view text);

/// In code points, as Python counts.
int64_t count_characters(std::string_view text);
/// Where character number `characters` begins, or npos if the text ends before that.
size_t byte_offset(std::string_view text, int64_t characters);

std::string lower_case(std::string_view text);

/// A key that is equal for UTF-8 texts that differ only by case, or by how accents are composed.
std::string fold_case(std::string_view text);

/// The same for accents alone: Unicode's NFC.
std::string compose_accents(std::string_view text);

/// A key that is also equal across full-width letters, ligatures and invisible characters.
std::string fold_appearance(std::string_view text);

/// A finite decimal number, such as "3.5", " +3", "1e-3" or "3,5". Nothing for any other text, nor
/// for one like "1,234", whose comma may be a thousands separator.
std::optional<double> parse_number(std::string_view text);

}  // namespace tapegrad::io
