// One program holds all the targets, and TAPEGRAD_FUZZ_TARGET picks one. scripts/fuzz runs them.

#include "fuzzer.h"

#include <cstdlib>
#include <iostream>
#include <map>

#include "support/temporary_folder.h"
#include "tapegrad/core/error.h"
#include "tapegrad/io/text.h"

namespace tapegrad::fuzz {
namespace {

const testing::TemporaryFolder kScratch;

auto chosen_target() {
  const std::map<std::string_view, void (*)(std::string_view)> targets{
      {"checkpoint", checkpoint}, {"config", config},           {"delimited", delimited},
      {"json_table", json_table}, {"safetensors", safetensors}, {"tokenizer", tokenizer},
      {"conll", conll},           {"examples", examples},       {"squad", squad},
      {"workbook", workbook},     {"pytorch", pytorch},         {"sentencepiece", sentencepiece}};
  const char* name = std::getenv("TAPEGRAD_FUZZ_TARGET");
  check(name != nullptr && targets.contains(name), "TAPEGRAD_FUZZ_TARGET names a target");
  return targets.at(name);
}

}  // namespace

void check(bool holds, std::string_view promise) {
  if (holds) return;
  std::cerr << "It is not true that " << promise << '\n';
  std::abort();
}

bool accepts(const std::function<void()>& parse) {
  try {
    parse();
  } catch (const Error& error) {
    check(io::is_valid_utf8(error.what()), "a message is UTF-8, as Python needs it");
    return false;
  }
  return true;
}

std::string_view take_part(std::string_view& input) {
  const std::string_view part = input.substr(0, input.find('\f'));
  input.remove_prefix(std::min(part.size() + 1, input.size()));
  return part;
}

const std::filesystem::path& folder() { return kScratch.path(); }

std::filesystem::path write(const char* name, std::string_view content) {
  return kScratch.write(name, content);
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto target = chosen_target();
  for (const auto& file : std::filesystem::directory_iterator(folder()))
    std::filesystem::remove(file);
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace tapegrad::fuzz
