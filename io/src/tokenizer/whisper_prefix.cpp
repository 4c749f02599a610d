#include "tokenizer/whisper_prefix.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

struct WhisperLanguage {
  std::string_view name;
  std::string_view code;
};

// clang-format off
constexpr auto kWhisperLanguages = std::to_array<WhisperLanguage>({
    {"afrikaans", "af"}, {"albanian", "sq"}, {"amharic", "am"}, {"arabic", "ar"},
    {"armenian", "hy"}, {"assamese", "as"}, {"azerbaijani", "az"}, {"bashkir", "ba"},
    {"basque", "eu"}, {"belarusian", "be"}, {"bengali", "bn"}, {"bosnian", "bs"}, {"breton", "br"},
    {"bulgarian", "bg"}, {"burmese", "my"}, {"cantonese", "yue"}, {"castilian", "es"},
    {"catalan", "ca"}, {"chinese", "zh"}, {"croatian", "hr"}, {"czech", "cs"}, {"danish", "da"},
    {"dutch", "nl"}, {"english", "en"}, {"estonian", "et"}, {"faroese", "fo"}, {"finnish", "fi"},
    {"flemish", "nl"}, {"french", "fr"}, {"galician", "gl"}, {"georgian", "ka"}, {"german", "de"},
    {"greek", "el"}, {"gujarati", "gu"}, {"haitian", "ht"}, {"haitian creole", "ht"},
    {"hausa", "ha"}, {"hawaiian", "haw"}, {"hebrew", "he"}, {"hindi", "hi"}, {"hungarian", "hu"},
    {"icelandic", "is"}, {"indonesian", "id"}, {"italian", "it"}, {"japanese", "ja"},
    {"javanese", "jw"}, {"kannada", "kn"}, {"kazakh", "kk"}, {"khmer", "km"}, {"korean", "ko"},
    {"lao", "lo"}, {"latin", "la"}, {"latvian", "lv"}, {"letzeburgesch", "lb"}, {"lingala", "ln"},
    {"lithuanian", "lt"}, {"luxembourgish", "lb"}, {"macedonian", "mk"}, {"malagasy", "mg"},
    {"malay", "ms"}, {"malayalam", "ml"}, {"maltese", "mt"}, {"mandarin", "zh"}, {"maori", "mi"},
    {"marathi", "mr"}, {"moldavian", "ro"}, {"moldovan", "ro"}, {"mongolian", "mn"},
    {"myanmar", "my"}, {"nepali", "ne"}, {"norwegian", "no"}, {"nynorsk", "nn"}, {"occitan", "oc"},
    {"panjabi", "pa"}, {"pashto", "ps"}, {"persian", "fa"}, {"polish", "pl"}, {"portuguese", "pt"},
    {"punjabi", "pa"}, {"pushto", "ps"}, {"romanian", "ro"}, {"russian", "ru"}, {"sanskrit", "sa"},
    {"serbian", "sr"}, {"shona", "sn"}, {"sindhi", "sd"}, {"sinhala", "si"}, {"sinhalese", "si"},
    {"slovak", "sk"}, {"slovenian", "sl"}, {"somali", "so"}, {"spanish", "es"}, {"sundanese", "su"},
    {"swahili", "sw"}, {"swedish", "sv"}, {"tagalog", "tl"}, {"tajik", "tg"}, {"tamil", "ta"},
    {"tatar", "tt"}, {"telugu", "te"}, {"thai", "th"}, {"tibetan", "bo"}, {"turkish", "tr"},
    {"turkmen", "tk"}, {"ukrainian", "uk"}, {"urdu", "ur"}, {"uzbek", "uz"}, {"valencian", "ca"},
    {"vietnamese", "vi"}, {"welsh", "cy"}, {"yiddish", "yi"}, {"yoruba", "yo"},
});
// clang-format on

std::string language_code(const Setting& language) {
  const std::string given = lower_case(language.text());
  const auto* found = std::ranges::find_if(kWhisperLanguages, [&](const WhisperLanguage& known) {
    return given == known.name || given == known.code;
  });
  if (found == kWhisperLanguages.end()) language.fail_expecting("one of Whisper's languages");
  return std::string(found->code);
}

}  // namespace

std::vector<std::string> whisper_prefix(const Setting& config) {
  std::vector<std::string> tokens{"<|startoftranscript|>"};
  if (config["language"]) tokens.push_back("<|" + language_code(config["language"]) + "|>");
  if (const Setting task = config["task"]) {
    task.require_one_of({"transcribe", "translate"});
    tokens.push_back("<|" + task.text() + "|>");
  }
  if (!config["predict_timestamps"].flag_or(false)) tokens.emplace_back("<|notimestamps|>");
  return tokens;
}

}  // namespace tapegrad::io
