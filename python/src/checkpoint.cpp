// Checkpoints, which tapegrad/checkpoint.py wraps.

#include "tapegrad/train/checkpoint.h"

#include "bindings.h"

namespace tapegrad::python {
namespace {

namespace fs = std::filesystem;
using TextsByName = std::map<std::string, std::string>;

/// The tensors of a Python module, as the engine's checkpoints want them.
struct ModuleView : nn::Module {
  explicit ModuleView(const TensorsByName& tensors) {
    for (const auto& [name, tensor] : tensors) register_parameter(name, tensor);
  }
};

}  // namespace

void bind_checkpoints(py::module_& module) {
  module.def(
      "save_checkpoint",
      [](const fs::path& path, const TensorsByName& model,
         const std::optional<optim::Optimizer*>& optimizer, const TextsByName& texts) {
        io::CheckpointFile checkpoint =
            train::capture(ModuleView(model), optimizer.value_or(nullptr));
        checkpoint.texts = texts;
        io::write_checkpoint_file(path, checkpoint);
      },
      kReleasesGil);

  py::class_<io::CheckpointFile>(module, "Checkpoint")
      .def(py::init([](const fs::path& path) {
        const Unlocked unlocked;
        return io::read_checkpoint_file(path);
      }))
      .def_readonly("texts", &io::CheckpointFile::texts)
      .def(
          "restore",
          [](io::CheckpointFile& checkpoint, const TensorsByName& model,
             const std::optional<optim::Optimizer*>& optimizer) {
            ModuleView view(model);
            train::restore(std::move(checkpoint), view, optimizer.value_or(nullptr));
          },
          kReleasesGil);
}

}  // namespace tapegrad::python
