#pragma once

#include <filesystem>

#include "file.h"

namespace tapegrad::io {

/// Whether the writer of a temporary is known to be gone. If so, `temporary` may now hold its lock.
bool is_abandoned(const File& temporary);

/// An unused name in `folder`, for a file or folder that is not yet whole. Its maker must lock it
/// before putting anything in, and keep the lock until it is renamed.
///
/// Creates `folder` if need be, and clears it of the temporaries that killed writers left.
std::filesystem::path new_temporary_in(const std::filesystem::path& folder);

}  // namespace tapegrad::io
