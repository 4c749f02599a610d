#pragma once

#include "tapegrad/train/examples.h"

namespace tapegrad::train {

/// Keeps a random `count` of the rows, in their order. Files are often grouped by label, so their
/// first rows are no sample.
void keep_sample(Examples& examples, int64_t count, uint64_t seed);

/// Takes a `share` of the rows out of `examples`, and returns them. Each label, or each range of
/// scores, gives that share, but never its last row. Questions on one context stay together.
Examples hold_out(Examples& examples, double share, TaskKind task, uint64_t seed);

}  // namespace tapegrad::train
