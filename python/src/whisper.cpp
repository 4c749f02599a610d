// Whisper and audio, which tapegrad/models/whisper.py, audio.py and transcriber.py wrap.

#include "bindings.h"
#include "tapegrad/io/audio.h"
#include "tapegrad/models/log_mel.h"
#include "tapegrad/models/transcriber.h"

namespace tapegrad::python {
namespace {

namespace fs = std::filesystem;
using models::DecoderState;
using models::GenerationOptions;
using models::Transcriber;
using models::Transcript;
using models::WhisperConfig;
using Whisper = models::WhisperForConditionalGeneration;

WhisperConfig whisper_config(const std::string& json) {
  return WhisperConfig::parse(json, "the config");
}

void bind_audio(py::module_& module) {
  module.def(
      "read_audio",
      [](const fs::path& path, int64_t rate) { return Variable(io::read_audio(path, rate)); },
      kComputes);
  module.def(
      "log_mel_spectrogram",
      [](const Variable& samples, int64_t rate, int64_t bins, int64_t min_frames) {
        const Tensor signal = models::at_model_rate(samples.value(), rate);
        return Variable(models::log_mel_spectrogram(signal, bins, min_frames));
      },
      kComputes);
}

void bind_whisper_model(py::module_& module) {
  py::class_<DecoderState>(module, "DecoderState",
                           "What Whisper's decoder remembers between steps: keys and values.")
      .def(py::init<std::optional<DType>>(), "cache_dtype"_a = py::none(),
           "tapegrad.float16 halves the caches. By default they have the model's dtype.")
      .def("reset", &DecoderState::reset, kChecksSelf, kReleasesGil,
           "Starts again, in the same memory.")
      .def_property_readonly(
          "length",
          py::cpp_function([](const DecoderState& state) { return state.length(); }, kReleasesGil),
          "The tokens so far, in each row.");

  py::class_<GenerationOptions>(module, "GenerationOptions")
      .def(py::init())
      .def_readwrite("language", &GenerationOptions::language)
      .def_readwrite("task", &GenerationOptions::task)
      .def_readwrite("num_beams", &GenerationOptions::num_beams)
      .def_readwrite("max_new_tokens", &GenerationOptions::max_new_tokens)
      .def_readwrite("return_timestamps", &GenerationOptions::timestamps)
      .def_readwrite("no_speech_threshold", &GenerationOptions::no_speech_threshold)
      .def_readwrite("cache_dtype", &GenerationOptions::cache_dtype);

  module.def("complete_whisper_config",
             [](const std::string& json) { return whisper_config(json).to_json(); });
  module.def(
      "resolve_whisper",
      [](const std::string& name_or_path, const std::string& revision, const Notify& notify) {
        const fs::path folder = models::resolve_whisper(
            name_or_path,
            {.revision = revision, .progress = poll_during_download, .notify = notify});
        return std::pair(folder, WhisperConfig::load(folder).to_json());
      },
      kComputes);

  py::class_<Whisper, nn::Module>(module, "Whisper")
      .def_static(
          "from_config",
          [](const std::string& json) { return std::make_unique<Whisper>(whisper_config(json)); },
          kComputes)
      .def_static(
          "from_folder",
          [](const fs::path& folder, const std::string& json, const Notify& notify) {
            return Whisper::from_folder(folder, whisper_config(json), notify);
          },
          kComputes)
      .def("save_pretrained", &Whisper::save_pretrained, kReleasesGil)
      .def(
          "encode",
          [](const Whisper& model, const Variable& x) {
            const nn::Module::Call call(model);
            return model.encoder()(x);
          },
          kComputes)
      .def(
          "decode",
          [](const Whisper& model, const Variable& ids, const Variable& states) {
            const nn::Module::Call call(model);
            return model.decoder()(ids.value(), states);
          },
          kComputes)
      .def(
          "step",
          [](const Whisper& model, DecoderState& state, const Variable& ids,
             const MaybeTensor& states, const MaybeTensor& positions, const MaybeTensor& beams) {
            const nn::Module::Call call(model);
            return model.decoder()(
                {ids.value(), states.value_or(Variable()), value_of(positions), value_of(beams)},
                state);
          },
          kComputes)
      .def("teacher_inputs",
           [](const Whisper& model, const Variable& labels) {
             return Variable(model.teacher_inputs(labels.value()));
           })
      .def_static(
          "loss",
          [](const Variable& logits, const Variable& labels) {
            return Whisper::loss(logits, labels.value());
          },
          kComputes)
      .def(
          "generate",
          [](const Whisper& model, const Variable& features, const GenerationOptions& options) {
            std::vector<int32_t> tokens;
            for (const auto& segment : models::generate(model, features.value(), options).segments)
              std::ranges::copy(segment.tokens, std::back_inserter(tokens));
            return tokens;
          },
          kComputes);
}

/// A transcript crosses as (text, language, segments).
void bind_transcriber(py::module_& module) {
  const auto as_tuple = [](const Transcript& transcript) {
    std::vector<std::tuple<double, double, std::string>> segments;
    segments.reserve(transcript.segments.size());
    for (const auto& [start, end, text] : transcript.segments)
      segments.emplace_back(start, end, text);
    return std::tuple(transcript.text, transcript.language, segments);
  };
  py::class_<Transcriber>(module, "Transcriber")
      .def(py::init([](const std::string& name_or_path, const std::string& revision,
                       const GenerationOptions& generation, Device device, Precision precision,
                       const Notify& notify) {
        const Computing computing;
        return std::make_unique<Transcriber>(
            name_or_path, models::TranscriberOptions{generation, device, precision},
            io::HubOptions{
                .revision = revision, .progress = poll_during_download, .notify = notify});
      }))
      .def(
          "of_file",
          [as_tuple](const Transcriber& transcribe, const fs::path& file) {
            return as_tuple(transcribe(file));
          },
          kComputes)
      .def(
          "of_samples",
          [as_tuple](const Transcriber& transcribe, const Variable& samples, int64_t rate) {
            return as_tuple(transcribe(samples.value(), rate));
          },
          kComputes);
}

}  // namespace

void bind_whisper(py::module_& module) {
  bind_audio(module);
  bind_whisper_model(module);
  bind_transcriber(module);
}

}  // namespace tapegrad::python
