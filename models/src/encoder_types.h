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
constexpr std::array kEncoderTypes{bert_types};

}  // namespace tapegrad::models
