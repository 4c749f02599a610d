#pragma once

#include <filesystem>
#include <memory>

#include "file.h"

namespace tapegrad::io {

/// Opens a file. For a pipe, it opens a nameless temporary file with all that the pipe gave.
std::unique_ptr<File> open_seekable(const std::filesystem::path& path);

}  // namespace tapegrad::io
