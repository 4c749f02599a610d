#pragma once

#include "tokenizer/pipeline.h"

namespace tapegrad::io {

/// Every file in `folder` that has the name of a tokenizer's. Throws if they lack a vocabulary.
TokenizerFiles read_tokenizer_files(const std::filesystem::path& folder);

/// See Tokenizer::files. `pipeline` was loaded from `files`.
TokenizerFiles files_to_save(TokenizerFiles files, const Pipeline& pipeline);

/// See Tokenizer::conflicts_in.
std::vector<std::string> conflicting_files(const TokenizerFiles& saved,
                                           const std::filesystem::path& folder);

}  // namespace tapegrad::io
