#include "tokenizer/whisper_prefix.h"

#include "tapegrad/io/whisper_languages.h"

namespace tapegrad::io {

std::vector<std::string> whisper_prefix(const Setting& config) {
  std::vector<std::string> tokens{"<|startoftranscript|>"};
  if (const Setting language = config["language"]) {
    const std::optional<std::string> code = whisper_language_code(language.text());
    if (!code) language.fail_expecting("one of Whisper's languages");
    tokens.push_back("<|" + *code + "|>");
  }
  if (const Setting task = config["task"]) {
    task.require_one_of({"transcribe", "translate"});
    tokens.push_back("<|" + task.text() + "|>");
  }
  if (!config["predict_timestamps"].flag_or(false)) tokens.emplace_back("<|notimestamps|>");
  return tokens;
}

}  // namespace tapegrad::io
