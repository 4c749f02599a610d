#include "tapegrad/core/dtype.h"

#include <array>

namespace tapegrad {

std::string_view to_string(DType dtype) {
  constexpr std::array kNames{"bool",    "int32",    "int64",  "float32",
                              "float64", "bfloat16", "float16"};
  return kNames.at(static_cast<size_t>(dtype));
}

}  // namespace tapegrad
