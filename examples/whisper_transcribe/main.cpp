#include <fmt/format.h>

#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "console.h"
#include "machine_flags.h"
#include "tapegrad/core/error.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/io/text.h"
#include "tapegrad/models/transcriber.h"

namespace {

using namespace tapegrad;
using console::Console;

struct Flags {
  std::string model;
  std::string revision = io::kMainRevision;
  std::vector<std::string> files;
  models::TranscriberOptions options;
  bool timestamps = false;
  std::optional<int> threads;
};

void add_flags(CLI::App& app, Flags& flags) {
  models::GenerationOptions& generation = flags.options.generation;
  app.add_option("audio", flags.files, "WAV, FLAC, Ogg, MP3 and more, of any rate and length")
      ->required();
  app.add_option("--model_name_or_path", flags.model,
                 "A Transformers folder, or a name on the Hugging Face hub")
      ->required();
  app.add_option("--model_revision", flags.revision, "A branch, tag or commit on the hub [main]");
  app.add_option("--language", generation.language,
                 "Spoken language, such as en or German [detected in each file]");
  app.add_option("--task", generation.task, "transcribe, or translate into English")
      ->check(CLI::IsMember({"transcribe", "translate"}).description(""));
  app.add_option("--num_beams", generation.num_beams,
                 "Beams in beam search [the model's own; usually 1]")
      ->check(CLI::Range(1, 1024).description(""));
  app.add_option(
         "--no_speech_threshold", generation.no_speech_threshold,
         "No-speech probability above which a window may be dropped as silent; 1 keeps all [0.6]")
      ->check(CLI::Range(0.0, 1.0).description(""));
  app.add_flag("--timestamps", flags.timestamps,
               "Print JSON Lines, with the language and timed segments");
  app.add_flag_callback(
      "--float16_cache", [&generation] { generation.cache_dtype = DType::kFloat16; },
      "Keep the decoder's keys and values in half the memory");
  console::add_machine_flags(app, flags.threads, flags.options.device, flags.options.precision);
  app.set_version_flag("--version", TAPEGRAD_VERSION);
  app.footer("Example:\n  whisper_transcribe --model_name_or_path openai/whisper-base talk.mp3");
  console::escape_complaints(app);
  app.get_formatter()->column_width(38);
}

std::string as_json(const nlohmann::ordered_json& fields) {
  // A file's name need not be UTF-8.
  return fields.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string line_for(const Flags& flags, const std::string& file,
                     const models::Transcript& transcript) {
  if (!flags.timestamps)
    return fmt::to_string(fmt::join(io::split_at_spaces(transcript.text), " "));
  auto segments = nlohmann::ordered_json::array();
  for (const auto& [start, end, text] : transcript.segments) {
    segments.push_back({{"start", start}, {"end", end}, {"text", text}});
  }
  return as_json({{"file", file},
                  {"language", transcript.language},
                  {"text", transcript.text},
                  {"segments", segments}});
}

/// A file that fails still gets its line, so that the others keep their places.
bool transcribe_all(Flags flags) {
  if (flags.threads) set_num_threads(*flags.threads);
  if (flags.timestamps) flags.options.generation.timestamps = true;
  Console console;
  flags.options.generation.on_window = [&](double done, double total) {
    console.draw_bar("Transcribing", std::llround(done), std::llround(total),
                     fmt::format("{:.0f}/{:.0f} s", done, total));
  };
  const models::Transcriber transcribe(
      flags.model, flags.options,
      {.revision = flags.revision,
       .progress = std::bind_front(&Console::show_download, &console),
       .notify = std::bind_front(&Console::say, &console)});

  bool all_went_well = true;
  for (const std::string& file : flags.files) {
    std::string line;
    try {
      line = line_for(flags, file, transcribe(file == "-" ? "/dev/stdin" : file));
    } catch (const Error& error) {
      console.say(fmt::format("whisper_transcribe: {}", error.what()));
      if (flags.timestamps) line = as_json({{"file", file}, {"error", error.what()}});
      all_went_well = false;
    }
    console.erase_bar();
    console::print_result(line);
  }
  return all_went_well;
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Prints a line of text for each recording.", "whisper_transcribe");
  Flags flags;
  add_flags(app, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : console::kWrongFlags;
  } catch (const ValueError& error) {
    app.exit(CLI::ValidationError(error.what()));
    return console::kWrongFlags;
  }
  return transcribe_all(flags) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "whisper_transcribe: " << escape_controls(error.what()) << '\n';
  return 1;
}
