#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "tapegrad/core/error.h"
#include "tapegrad/core/tensor.h"

namespace tapegrad::io {

/// What a checkpoint holds. A `/` in a name makes an HDF5 group, as in `optimizer/0/exp_avg`, and
/// tensors and texts share one tree of names. docs/formats.md has the layout.
struct CheckpointFile {
  NamedTensors tensors;
  std::map<std::string, std::string> texts;
};

/// Writes atomically, straight from the tensors, which must be contiguous. Equal content gives
/// equal bytes.
void write_checkpoint_file(const std::filesystem::path& path, const CheckpointFile& checkpoint);

/// Whether a file starts with a checkpoint's header.
bool is_checkpoint_file(const std::filesystem::path& path);

/// A checkpoint was truncated or changed after it was written.
class DamagedCheckpointError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// Throws DamagedCheckpointError, or a plain ValueError for a later format version or for content
/// that the format does not allow.
CheckpointFile read_checkpoint_file(const std::filesystem::path& path);

}  // namespace tapegrad::io
