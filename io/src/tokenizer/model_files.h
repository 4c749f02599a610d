#pragma once

#include "tokenizer/pipeline.h"

namespace tapegrad::io {

// Each fills in the vocabulary and the model of a pipeline, and the steps that go with that model.

/// From tokenizer.json.
void read_description(const Setting& description, Pipeline& pipeline);
/// From BERT's vocab.txt.
void read_word_list(std::string_view content, const std::filesystem::path& file,
                    const std::string& unknown_token, Pipeline& pipeline);
/// From RoBERTa's vocab.json and merges.txt.
void read_byte_pairs(const Setting& vocabulary, std::string_view merges,
                     const std::filesystem::path& merges_file, Pipeline& pipeline);

}  // namespace tapegrad::io
