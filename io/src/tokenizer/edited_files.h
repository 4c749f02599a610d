#pragma once

// A tokenizer is changed by editing its files and loading them again, so that what is saved is
// always what was used.

#include <vector>

#include "tokenizer/pipeline.h"

namespace tapegrad::io {

/// See Tokenizer::with_settings.
TokenizerFiles files_with_settings(TokenizerFiles files, const std::string& json);

/// See Tokenizer::with_tokens. `pipeline` is that of `files`.
TokenizerFiles files_with_tokens(TokenizerFiles files, const Pipeline& pipeline,
                                 const std::vector<std::string>& tokens, bool special);

}  // namespace tapegrad::io
