#pragma once

#include "config_reader.h"
#include "tapegrad/models/encoder.h"

namespace tapegrad::models {

struct EncoderType {
  std::string_view model_type;
  /// Takes its own keys out of the config.
  std::function<std::shared_ptr<const EncoderConfig>(ConfigReader&)> read;
};

/// The catalogue. Each function is in the folder of its encoder.
std::vector<EncoderType> bert_types();
std::vector<EncoderType> deberta_types();
std::vector<EncoderType> modernbert_types();
inline constexpr std::array kEncoderTypes{bert_types, deberta_types, modernbert_types};

}  // namespace tapegrad::models
