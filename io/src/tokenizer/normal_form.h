#pragma once

#include "tokenizer/traced.h"

namespace tapegrad::io {

/// Unicode's NFC, with the offsets that `tokenizers` gives. utf8proc's own would lose those.
Traced in_normal_form_c(TracedView input);

}  // namespace tapegrad::io
