// The tokenizer and the engine's own modules, which tapegrad/models/ and tapegrad/nn/ wrap.
// A model's config crosses as the text of config.json.

#include <pybind11/functional.h>

#include "bindings.h"
#include "tapegrad/core/error.h"
#include "tapegrad/models/bert_classifier.h"

namespace tapegrad::python {
namespace {

namespace fs = std::filesystem;
using models::BertConfig;
using models::BertModel;
using models::TokenBatch;
using Classifier = models::BertForSequenceClassification;
using Texts = std::vector<std::string>;

BertConfig parse_config(const std::string& json) { return BertConfig::parse(json, "the config"); }

/// input_ids, attention_mask and token_type_ids.
std::array<Variable, 3> encode_padded(const io::Tokenizer& tokenizer, const Texts& texts,
                                      const std::optional<Texts>& pairs,
                                      std::optional<int64_t> max_length) {
  if (pairs && pairs->size() != texts.size())
    throw ValueError("there must be as many pairs as texts");
  const int64_t count = std::ssize(texts);
  std::vector<io::Encoding> encodings(count);
  parallel_for(count, 64, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      encodings[i] = tokenizer.encode(
          texts[i], pairs ? std::optional<std::string_view>((*pairs)[i]) : std::nullopt,
          max_length.value_or(io::Tokenizer::kNoLimit));
    }
  });

  int64_t length = 0;
  for (const io::Encoding& encoding : encodings)
    length = std::max(length, std::ssize(encoding.ids));
  std::vector<int64_t> ids(count * length, tokenizer.pad_id());
  std::vector<int64_t> mask(ids.size());
  std::vector<int64_t> types(ids.size());
  for (int64_t i = 0; i < count; ++i) {
    std::ranges::copy(encodings[i].ids, ids.begin() + i * length);
    std::ranges::copy(encodings[i].type_ids, types.begin() + i * length);
    std::fill_n(mask.begin() + i * length, encodings[i].ids.size(), 1);
  }
  return {Tensor::from(ids, {count, length}), Tensor::from(mask, {count, length}),
          Tensor::from(types, {count, length})};
}

void bind_tokenizer(py::module_& module) {
  py::class_<io::Tokenizer>(module, "Tokenizer")
      .def(py::init([](const std::string& name_or_path, const models::Notify& notify) {
        const Unlocked unlocked;
        const io::HubOptions options{.parts = {io::ModelPart::kTokenizer},
                                     .progress = poll_during_download,
                                     .notify = notify};
        return io::Tokenizer::from_pretrained(io::resolve_model(name_or_path, options));
      }))
      .def("encode_padded", encode_padded, kComputes)
      .def("vocab_size", &io::Tokenizer::vocab_size)
      .def("pad_id", &io::Tokenizer::pad_id)
      .def("model_max_length", &io::Tokenizer::model_max_length)
      .def("token_to_id", &io::Tokenizer::token_to_id)
      .def("id_to_token", &io::Tokenizer::id_to_token)
      .def("save_pretrained", &io::Tokenizer::save_pretrained, kReleasesGil);
}

void bind_modules(py::module_& module) {
  py::class_<nn::Module>(module, "Module")
      .def("named_parameters", &nn::Module::named_parameters)
      .def("train", &nn::Module::train);

  module.def("convert_in_place", nn::convert_in_place, kReleasesGil);
  module.def("move_in_place", nn::move_in_place, kReleasesGil);

  using Lengths = std::vector<int64_t>;
  py::class_<nn::MultiheadAttention, nn::Module>(module, "MultiheadAttention")
      .def(py::init([](int64_t width, int64_t heads, double dropout, bool causal) {
        return std::make_unique<nn::MultiheadAttention>(
            width, heads, nn::MultiheadAttentionOptions{.dropout = dropout, .causal = causal});
      }))
      .def(
          "forward",
          [](const nn::MultiheadAttention& attention, const Variable& targets,
             const Lengths& target_lengths, const Variable& sources,
             const Lengths& source_lengths) {
            return attention({targets, Sequences(target_lengths)},
                             {sources, Sequences(source_lengths)});
          },
          kComputes);
}

void bind_bert(py::module_& module) {
  py::class_<TokenBatch>(module, "TokenBatch")
      .def(py::init([](const Variable& ids, const MaybeTensor& mask, const MaybeTensor& types) {
        return TokenBatch::from_padded(ids.value(), value_of(mask), value_of(types));
      }))
      .def_property_readonly("positions",
                             [](const TokenBatch& batch) { return Variable(batch.positions); })
      .def_property_readonly(
          "starts", [](const TokenBatch& batch) { return Variable(batch.sequences.starts()); });

  py::class_<BertModel, nn::Module>(module, "BertModel")
      .def_static(
          "from_config",
          [](const std::string& json) { return std::make_unique<BertModel>(parse_config(json)); },
          kComputes)
      .def("config", [](const BertModel& model) { return model.config().to_json(); })
      .def("set_gradient_checkpointing", &BertModel::set_gradient_checkpointing)
      .def("states", &BertModel::operator(), kComputes)
      .def("first_token_states", &BertModel::first_token_states, kComputes)
      .def("has_pooler", &BertModel::has_pooler)
      .def("pool", &BertModel::pool, kComputes);

  py::class_<Classifier, nn::Module>(module, "BertForSequenceClassification")
      .def("bert", &Classifier::bert, py::return_value_policy::reference_internal);

  /// A folder's config and weights, from which one model can be built.
  struct Pretrained {
    BertConfig config;
    models::BertWeights weights;
  };
  py::class_<Pretrained>(module, "Pretrained")
      .def(py::init([](const std::string& name_or_path, const models::Notify& notify) {
        const Computing computing;
        const fs::path folder = models::resolve_bert(
            name_or_path, {.progress = poll_during_download, .notify = notify});
        return Pretrained{BertConfig::load(folder), models::BertWeights(folder)};
      }))
      .def("config", [](const Pretrained& saved) { return saved.config.to_json(); })
      .def("labels",
           [](const Pretrained& saved) {
             return Classifier::saved_labels(saved.config, saved.weights);
           })
      .def(
          "encoder",
          [](Pretrained& saved, const std::string& json, const models::Notify& notify) {
            return BertModel::from_weights(parse_config(json), std::move(saved.weights), notify);
          },
          kComputes)
      .def(
          "classifier",
          [](Pretrained& saved, const std::string& json, bool new_head,
             const models::Notify& notify) {
            return Classifier::from_weights(
                parse_config(json), std::move(saved.weights),
                new_head ? Classifier::Head::kNew : Classifier::Head::kSaved, notify);
          },
          kComputes);

  module.def(
      "new_classifier",
      [](const std::string& json) { return std::make_unique<Classifier>(parse_config(json)); },
      kComputes);
  module.def("complete_config",
             [](const std::string& json) { return parse_config(json).to_json(); });
  module.def(
      "save_model",
      [](const TensorsByName& weights, const std::string& json, const fs::path& folder) {
        models::save_model(to_tensors(weights), parse_config(json), folder);
      },
      kReleasesGil);
}

}  // namespace

void bind_models(py::module_& module) {
  bind_tokenizer(module);
  bind_modules(module);
  bind_bert(module);
}

}  // namespace tapegrad::python
