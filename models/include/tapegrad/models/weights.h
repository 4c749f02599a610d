#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "tapegrad/io/companion_files.h"
#include "tapegrad/io/folder_update.h"
#include "tapegrad/nn/module.h"

namespace tapegrad::models {

/// Receives what a user should know, such as that a head is new. May be empty.
using Notify = std::function<void(const std::string& message)>;

/// For kInference, the matrices of linear layers are not copied out of the mapped file. They are
/// packed straight from it, for the current precision, so that the model is in memory once.
enum class Purpose { kAny, kInference };

/// The purpose for a model that will only predict, on `device`. Only the CPU's kernels pack
/// weights.
inline Purpose purpose_on(Device device) {
  return device.is_cpu() ? Purpose::kInference : Purpose::kAny;
}

/// The tensors in a model folder, on their way into a model.
class Weights {
 public:
  explicit Weights(const std::filesystem::path& folder, Purpose purpose = Purpose::kAny);

  bool contains(const std::string& name) const { return tensors_.contains(name); }
  const Shape& shape_of(const std::string& name) const { return tensors_.at(name).shape(); }
  /// Undefined if there is none.
  Tensor find(const std::string& name) const {
    return contains(name) ? tensors_.at(name) : Tensor();
  }

  /// The folder's other files, which a model keeps in order to save them again.
  io::CompanionFiles& companions() { return companions_; }
  const io::CompanionFiles& companions() const { return companions_; }

  /// Adds a tensor, in place of any that is there.
  void put(const std::string& name, Tensor tensor) { tensors_[name] = std::move(tensor); }
  void erase(const std::string& name) { tensors_.erase(name); }
  void rename(const std::function<std::string(const std::string&)>& new_name);

  /// Fills `module`, whose parameters are stored under `prefix`, and lets go of those tensors.
  /// A tensor that is missing, has another shape or is not finite is an error.
  void move_into(nn::Module& module, const std::string& prefix);

  /// Notifies if any tensors under `prefix` were not used, as when config.json has too few layers.
  void report_left_over(const std::string& prefix, const Notify& notify) const;

 private:
  std::filesystem::path folder_;
  Purpose purpose_;
  NamedTensors tensors_;
  io::CompanionFiles companions_;
};

/// From any device.
void save_weights(NamedTensors weights, const io::FolderUpdate& update,
                  const std::string& file = "model.safetensors");

}  // namespace tapegrad::models
