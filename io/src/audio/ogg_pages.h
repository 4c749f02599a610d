#pragma once

#include "file.h"

namespace tapegrad::io {

/// Throws unless `file` has every page of one Ogg stream. libsndfile skips a damaged page, takes
/// the length from the last one that is there, and ignores all streams but the first.
void require_whole_ogg_stream(const File& file);

}  // namespace tapegrad::io
