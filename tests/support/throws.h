#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string_view>

#include "tapegrad/core/error.h"

namespace tapegrad::testing {

/// For EXPECT_TRUE: `action` throws a `Kind` whose message contains `text`.
template <class Kind = ValueError>
::testing::AssertionResult throws(const std::function<void()>& action, std::string_view text) {
  try {
    action();
  } catch (const Kind& error) {
    if (std::string_view(error.what()).find(text) != std::string_view::npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << '"' << error.what() << "\" lacks \"" << text << '"';
  }
  return ::testing::AssertionFailure() << "nothing was thrown; expected \"" << text << '"';
}

}  // namespace tapegrad::testing
