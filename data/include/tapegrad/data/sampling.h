#pragma once

#include "tapegrad/data/examples.h"

namespace tapegrad::data {

/// Keeps a random `count` of the rows, in their order. Files are often grouped by label, so their
/// first rows are no sample.
void keep_sample(Examples& examples, int64_t count, uint64_t seed);

/// Moves a `share` of the rows out of `examples`, and returns them. The split is stratified by
/// label or by score, and never takes a label's last row. The questions on one context stay
/// together, and so do the rows of one query.
Examples hold_out(Examples& examples, double share, const Schema& schema, uint64_t seed);

}  // namespace tapegrad::data
