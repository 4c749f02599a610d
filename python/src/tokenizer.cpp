// The tokenizer, which tapegrad/tokenizer.py wraps.

#include "tapegrad/io/tokenizer.h"
#include "bindings.h"
#include "tapegrad/core/error.h"
#include "tapegrad/io/hub.h"
#include "tapegrad/models/model_config.h"

namespace tapegrad::python {
namespace {

/// Nothing if the tokenizer's folder has no encoder model.
std::optional<models::ModelConfig> model_config_beside(const io::Tokenizer& tokenizer) try {
  return models::ModelConfig::load(tokenizer.folder());
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

void bind_tokenizer(py::module_& module) {
  py::class_<io::Tokenizer>(module, "Tokenizer")
      .def(py::init([](const std::string& name_or_path, const std::string& revision,
                       const Notify& notify) {
        const Unlocked unlocked;
        const io::HubOptions options{.parts = {io::ModelPart::kTokenizer},
                                     .revision = revision,
                                     .progress = poll_during_download,
                                     .notify = notify};
        auto tokenizer = io::Tokenizer::from_pretrained(io::resolve_model(name_or_path, options));
        if (const auto config = model_config_beside(tokenizer)) {
          config->require_whole_vocabulary(tokenizer.vocab_size(), tokenizer.folder());
        }
        return tokenizer;
      }))
      .def("for_speech", &io::Tokenizer::for_speech, kReleasesGil)
      .def("with_settings", &io::Tokenizer::with_settings, kReleasesGil)
      .def("with_tokens", &io::Tokenizer::with_tokens, kReleasesGil)
      .def("without_special_tokens", &io::Tokenizer::without_special_tokens)
      .def("decode",
           [](const io::Tokenizer& tokenizer, const std::vector<int32_t>& ids) {
             return py::bytes(tokenizer.decode(ids));
           })
      .def("vocab_size", &io::Tokenizer::vocab_size)
      .def("special_id", &io::Tokenizer::special_id)
      .def("all_special_ids", &io::Tokenizer::all_special_ids)
      .def("model_max_length", &io::Tokenizer::model_max_length)
      .def("model_positions",
           [](const io::Tokenizer& tokenizer) {
             const auto config = model_config_beside(tokenizer);
             return config ? std::optional(config->spec().max_length) : std::nullopt;
           })
      .def("token_to_id", &io::Tokenizer::token_to_id)
      .def("id_to_token", &io::Tokenizer::id_to_token)
      .def("save_pretrained", &io::Tokenizer::save_pretrained, kReleasesGil);
}

}  // namespace tapegrad::python
