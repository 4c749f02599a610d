#pragma once

#include "tapegrad/io/checkpoint_file.h"
#include "tapegrad/nn/module.h"
#include "tapegrad/optim/optimizer.h"
#include "tapegrad/train/group.h"

namespace tapegrad::train {

/// The model's weights, the optimizer's state and step, and the random state. The tensors are
/// shared, not copied. `optimizer` may be null; its parameters must all belong to `model`.
io::CheckpointFile capture(const nn::Module& model, const optim::Optimizer* optimizer);

/// Puts all that back, or changes nothing if it does not fit.
void restore(io::CheckpointFile checkpoint, nn::Module& model, optim::Optimizer* optimizer);

/// Gives every rank that of rank 0, so that they need no shared disk.
void broadcast(io::CheckpointFile& checkpoint, const Group& group);

inline void save_checkpoint(const std::filesystem::path& path, const nn::Module& model,
                            const optim::Optimizer* optimizer = nullptr) {
  io::write_checkpoint_file(path, capture(model, optimizer));
}

inline void load_checkpoint(const std::filesystem::path& path, nn::Module& model,
                            optim::Optimizer* optimizer = nullptr) {
  restore(io::read_checkpoint_file(path), model, optimizer);
}

}  // namespace tapegrad::train
