#pragma once

// Runs the ops' records on any backend, which `options` choose.

#include "ops/op_record.h"

namespace tapegrad::testing {

enum class Layout { kContiguous, kTransposed, kGapped };

const OpRecords& all_records();

/// These put the op's name, and the sample's number and layout, on any failure.
void for_each_record(const std::function<void(const OpRecord&)>& check);
void for_each_sample(const std::function<void(const Sample&, Layout)>& check);

/// Larger samples are for the tiling of the tuned kernels; a Jacobian of them would take minutes.
bool is_small(const Sample& sample);

/// The values are drawn as float32, so all backends get the very same numbers.
Inputs make_inputs(const Sample& sample, TensorOptions options, Layout layout);

/// The output and, if it has a gradient, that of each input.
NamedTensors run(const Sample& sample, TensorOptions options, Layout layout);

/// In magnitude, and at least 1. A sum's rounding error goes with its largest terms, however small
/// the sum turns out.
double largest_of(const Tensor& x);

void expect_known_answers(const OpRecord& record, TensorOptions options, double tolerance);
void expect_match_with_reference(const Sample& sample, TensorOptions options, Layout layout);

}  // namespace tapegrad::testing
