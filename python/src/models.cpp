// The engine's own modules, which tapegrad/models/ and tapegrad/nn/ wrap.
// A model's config crosses as the text of config.json.

#include "bindings.h"
#include "tapegrad/models/encoder_model.h"
#include "tapegrad/models/reranker.h"
#include "tapegrad/nn/attention.h"

namespace tapegrad::python {
namespace {

using models::Encoder;
using models::EncoderModel;
using models::HeadKind;
using models::HeadLayer;
using models::ModelConfig;
using models::ModelFolder;
using models::TokenBatch;

/// A reranker that is made a regression loses its activation.
ModelConfig changed_config(const std::string& json, const ModelConfig& before,
                           io::CompanionFiles& companions) {
  ModelConfig config = ModelConfig::parse(json);
  if (config.problem_type == models::kRegression && before.problem_type != config.problem_type) {
    models::declare_raw_scores(config, companions);
  }
  return config;
}

void bind_modules(py::module_& module) {
  py::class_<nn::Module>(module, "Module")
      .def("named_parameters", &nn::Module::named_parameters)
      .def("train", &nn::Module::train);

  module.def("convert_in_place", nn::convert_in_place, kReleasesGil);
  module.def("set_value",
             [](const Variable& leaf, const Variable& x) { leaf.set_value(x.value()); });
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

void bind_encoder(py::module_& module) {
  py::class_<TokenBatch>(module, "TokenBatch")
      .def(py::init([](const MaybeTensor& ids, const MaybeTensor& mask, const MaybeTensor& types,
                       const MaybeTensor& positions, const MaybeTensor& embeds, bool hidden_states,
                       bool attentions) {
        TokenBatch batch =
            TokenBatch::from_padded({value_of(ids), value_of(mask), value_of(types),
                                     value_of(positions), embeds.value_or(Variable())});
        if (hidden_states || attentions)
          batch.trace = std::make_shared<models::Trace>(models::Trace{hidden_states, attentions});
        return batch;
      }))
      .def_readonly("length", &TokenBatch::padded_length)
      .def("places", [](const TokenBatch& batch) { return Variable(batch.places()); })
      .def("trace",
           [](const TokenBatch& batch) {
             const models::Trace trace = batch.trace ? *batch.trace : models::Trace();
             return std::pair(trace.hidden_states, trace.attentions);
           })
      .def_property_readonly(
          "starts", [](const TokenBatch& batch) { return Variable(batch.sequences.starts()); });

  py::class_<Encoder, nn::Module>(module, "Encoder")
      .def("set_gradient_checkpointing", &Encoder::set_gradient_checkpointing)
      .def("gradient_checkpointing", &Encoder::gradient_checkpointing)
      .def("states", &Encoder::operator(), kComputes)
      .def("first_token_states", &Encoder::first_token_states, kComputes)
      .def(
          "mean_states",
          [](const Encoder& encoder, const TokenBatch& batch) {
            return encoder.pooled_states(batch, models::Pooling::kMean);
          },
          kComputes)
      .def("word_table", [](const Encoder& encoder) { return encoder.word_table(); })
      .def("has_pooler", [](const Encoder& encoder) { return encoder.pooler() != nullptr; })
      .def("pool", &Encoder::pool, kComputes);
}

void bind_heads(py::module_& module) {
  py::enum_<HeadKind>(module, "HeadKind")
      .value("NONE", HeadKind::kNone)
      .value("SEQUENCE_CLASSIFICATION", HeadKind::kSequenceClassification)
      .value("TOKEN_CLASSIFICATION", HeadKind::kTokenClassification)
      .value("QUESTION_ANSWERING", HeadKind::kQuestionAnswering)
      .value("MASKED_LM", HeadKind::kMaskedLm)
      .def_property_readonly("has_labels", models::has_labels);
  py::enum_<HeadLayer::Kind>(module, "LayerKind")
      .value("POOLER", HeadLayer::Kind::kPooler)
      .value("DROPOUT", HeadLayer::Kind::kDropout)
      .value("LINEAR", HeadLayer::Kind::kLinear)
      .value("LAYER_NORM", HeadLayer::Kind::kLayerNorm)
      .value("DECODER", HeadLayer::Kind::kDecoder);
  py::class_<HeadLayer>(module, "HeadLayer")
      .def_readonly("kind", &HeadLayer::kind)
      .def_readonly("name", &HeadLayer::name)
      .def_readonly("probability", &HeadLayer::probability)
      .def_readonly("epsilon", &HeadLayer::epsilon)
      .def_property_readonly(
          "activation", [](const HeadLayer& layer) { return models::name_of(layer.activation); });
  module.def(
      "span_losses",
      [](const Variable& logits, const TokenBatch& batch, const Variable& ends) {
        return models::span_losses(logits, batch.sequences, ends.value());
      },
      kComputes);
}

void bind_encoder_model(py::module_& module) {
  py::class_<EncoderModel, nn::Module>(module, "EncoderModel")
      .def(py::init([](const std::string& json, HeadKind kind) {
        const Computing computing;
        return std::make_unique<EncoderModel>(ModelConfig::parse(json), kind);
      }))
      .def("config", [](const EncoderModel& model) { return model.config().to_json(); })
      .def("encoder", &EncoderModel::encoder, kChecksSelf,
           py::return_value_policy::reference_internal)
      .def(
          "clone", [](const EncoderModel& model) { return model.clone(); }, kComputes)
      .def("encoder_name", [](const EncoderModel& model) { return model.config().spec().name; })
      .def("classifies_mean",
           [](const EncoderModel& model) {
             return model.config().spec().pooling == models::Pooling::kMean;
           })
      .def("head_layers", [](const EncoderModel& model) { return model.head_layers(); })
      .def("logits", &EncoderModel::operator(), kComputes)
      .def(
          "logits_at",
          [](const EncoderModel& model, const TokenBatch& batch, const Variable& wanted) {
            return model.at_tokens(batch, wanted.value());
          },
          kComputes)
      .def(
          "save",
          [](const EncoderModel& model, const TensorsByName& weights, const std::string& json,
             const std::filesystem::path& folder) {
            io::CompanionFiles companions = model.companions();
            const ModelConfig config = changed_config(json, model.config(), companions);
            const io::FolderUpdate update(folder);
            models::save_model(to_tensors(weights), config, companions, update);
            update.commit();
          },
          kReleasesGil);

  py::class_<ModelFolder>(module, "ModelFolder")
      .def(py::init(
          [](const std::string& name_or_path, const std::string& revision, const Notify& notify) {
            const Computing computing;
            return ModelFolder::open(
                name_or_path,
                {.revision = revision, .progress = poll_during_download, .notify = notify});
          }))
      .def("config", [](const ModelFolder& folder) { return folder.config.to_json(); })
      .def("saved_labels",
           [](const ModelFolder& folder, HeadKind kind) {
             const auto head = folder.saved_head(kind);
             return head ? std::optional(head->labels) : std::nullopt;
           })
      .def(
          "load",
          [](ModelFolder& folder, const std::string& json, HeadKind kind, bool new_head,
             const Notify& notify) {
            using enum EncoderModel::HeadWeights;
            const ModelConfig config =
                changed_config(json, folder.config, folder.weights.companions());
            return EncoderModel::load({folder.path, config, std::move(folder.weights)}, kind,
                                      new_head ? kNew : kSaved, notify);
          },
          kComputes);

  module.def(
      "find_config",
      [](const std::string& name_or_path, const std::string& revision, const Notify& notify) {
        const io::HubOptions hub{.parts = {io::ModelPart::kConfig},
                                 .revision = revision,
                                 .progress = poll_during_download,
                                 .notify = notify};
        return io::resolve_model(name_or_path, hub) / "config.json";
      },
      kComputes);
  module.def("complete_config",
             [](const std::string& json) { return ModelConfig::parse(json).to_json(); });
}

}  // namespace

void bind_models(py::module_& module) {
  bind_modules(module);
  bind_encoder(module);
  bind_heads(module);
  bind_encoder_model(module);
}

}  // namespace tapegrad::python
