// The engine's own modules, which tapegrad/models/ and tapegrad/nn/ wrap.
// A model's config crosses as the text of config.json.

#include "bindings.h"
#include "tapegrad/models/bert_classifier.h"
#include "tapegrad/models/bert_token_heads.h"

namespace tapegrad::python {
namespace {

namespace fs = std::filesystem;
using models::BertConfig;
using models::BertModel;
using models::BertWithHead;
using models::TokenBatch;

/// A folder's config and weights, from which one model can be built.
struct Pretrained {
  BertConfig config;
  models::BertWeights weights;
};

BertConfig parse_config(const std::string& json) { return BertConfig::parse(json, "the config"); }

/// A reranker that is made a regression loses its activation.
BertConfig changed_config(const std::string& json, const BertConfig& before,
                          io::CompanionFiles& companions) {
  BertConfig config = parse_config(json);
  if (config.problem_type == "regression" && before.problem_type != config.problem_type) {
    models::declare_raw_scores(config, companions);
  }
  return config;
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
      .def("name", [](const BertModel& model) { return model.config().family->encoder; })
      .def("set_gradient_checkpointing", &BertModel::set_gradient_checkpointing)
      .def("states", &BertModel::operator(), kComputes)
      .def("first_token_states", &BertModel::first_token_states, kComputes)
      .def(
          "save",
          [](const BertModel& model, const TensorsByName& weights, const std::string& json,
             const fs::path& folder) {
            io::CompanionFiles companions = model.companions();
            const BertConfig config = changed_config(json, model.config(), companions);
            models::save_model(to_tensors(weights), config, folder, companions);
          },
          kReleasesGil)
      .def("has_pooler", &BertModel::has_pooler)
      .def("pool", &BertModel::pool, kComputes);

  py::class_<Pretrained>(module, "Pretrained")
      .def(py::init(
          [](const std::string& name_or_path, const std::string& revision, const Notify& notify) {
            const Computing computing;
            const fs::path folder = models::resolve_bert(
                name_or_path,
                {.revision = revision, .progress = poll_during_download, .notify = notify});
            return Pretrained{BertConfig::load(folder), models::BertWeights(folder)};
          }))
      .def("config", [](const Pretrained& saved) { return saved.config.to_json(); })
      .def(
          "encoder",
          [](Pretrained& saved, const std::string& json, const Notify& notify) {
            return BertModel::from_weights(parse_config(json), std::move(saved.weights), notify);
          },
          kComputes);

  module.def("complete_config",
             [](const std::string& json) { return parse_config(json).to_json(); });
}

template <class Model>
auto bind_head(py::module_& module, const char* name) {
  return py::class_<Model, BertWithHead>(module, name)
      .def(py::init([](const std::string& json) {
        const Computing computing;
        return std::make_unique<Model>(parse_config(json));
      }))
      .def_static("is_in",
                  [](const Pretrained& saved) {
                    return Model::has_saved_head(saved.config, saved.weights);
                  })
      .def_static(
          "labels_in",
          [](const Pretrained& saved) { return Model::saved_labels(saved.config, saved.weights); })
      .def_static(
          "load",
          [](Pretrained& saved, const std::string& json, bool new_head, const Notify& notify) {
            const BertConfig config =
                changed_config(json, saved.config, saved.weights.companions());
            return Model::from_weights(config, std::move(saved.weights),
                                       new_head ? Model::Head::kNew : Model::Head::kSaved, notify);
          },
          kComputes);
}

void bind_heads(py::module_& module) {
  py::class_<BertWithHead, nn::Module>(module, "BertWithHead")
      .def("bert", py::overload_cast<>(&BertWithHead::bert),
           py::return_value_policy::reference_internal);

  using Tagger = models::BertForTokenClassification;
  using Reader = models::BertForQuestionAnswering;
  using MaskedLm = models::BertForMaskedLM;
  bind_head<models::BertForSequenceClassification>(module, "BertForSequenceClassification");
  bind_head<Tagger>(module, "BertForTokenClassification")
      .def("logits", &Tagger::operator(), kComputes);
  bind_head<Reader>(module, "BertForQuestionAnswering")
      .def("logits", &Reader::operator(), kComputes)
      .def_static(
          "losses",
          [](const Variable& logits, const TokenBatch& batch, const Variable& ends) {
            return Reader::losses(logits, batch.sequences, ends.value());
          },
          kComputes);
  bind_head<MaskedLm>(module, "BertForMaskedLM")
      .def(
          "logits",
          [](const MaskedLm& model, const TokenBatch& batch, const Variable& wanted) {
            return model(batch, wanted.value());
          },
          kComputes);
}

}  // namespace

void bind_models(py::module_& module) {
  bind_modules(module);
  bind_bert(module);
  bind_heads(module);
}

}  // namespace tapegrad::python
