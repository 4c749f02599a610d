#pragma once

#include "tapegrad/core/instrument.h"

namespace tapegrad {

inline double microseconds(Moment start, Moment end) {
  return std::chrono::duration<double, std::micro>(end - start).count();
}

}  // namespace tapegrad
