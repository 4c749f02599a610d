#pragma once

#include <array>
#include <string_view>

#include "tapegrad/models/pooling.h"

namespace tapegrad::models {

struct PoolingName {
  Pooling pooling;
  std::string_view mode;
  const char* flag;  // Older files have one of these for each mode, and concatenate in this order.
};

constexpr auto kPoolingNames = std::to_array<PoolingName>({
    {Pooling::kFirst, "cls", "pooling_mode_cls_token"},
    {Pooling::kMax, "max", "pooling_mode_max_tokens"},
    {Pooling::kMean, "mean", "pooling_mode_mean_tokens"},
    {Pooling::kMeanOverRoot, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
    {Pooling::kWeightedMean, "weightedmean", "pooling_mode_weightedmean_tokens"},
    {Pooling::kLast, "lasttoken", "pooling_mode_lasttoken"},
});

}  // namespace tapegrad::models
