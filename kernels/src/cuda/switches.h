#pragma once

namespace tapegrad::kernels::cuda {

/// Choices between paths that only a GPU can judge. docs/cuda.md describes them.
struct Switches {
  bool no_cudnn = false;
  bool padded_attention = false;
  bool exact_slots = false;
  bool rounded_slots = false;
  bool zeroed_attention = false;
  bool bias_gradient_epilogue = false;
  bool exact_tokens = false;
  bool separate_uploads = false;
  bool separate_blocks = false;
};

/// Those that TAPEGRAD_CUDA_SWITCHES lists, with commas. Throws for a name that it does not know.
const Switches& switches();

}  // namespace tapegrad::kernels::cuda
