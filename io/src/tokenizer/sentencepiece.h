#pragma once

#include "tokenizer/pipeline.h"

namespace tapegrad::io {

/// Fills in a pipeline from DeBERTa's spm.model, as Transformers converts one: byte pieces are
/// never used, and unknown characters give the unknown token. Returns the control pieces, such as
/// [CLS].
std::vector<std::string> read_sentencepiece(std::string_view content,
                                            const std::filesystem::path& file, bool lowers_case,
                                            Pipeline& pipeline);

}  // namespace tapegrad::io
