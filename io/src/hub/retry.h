#pragma once

#include <functional>

#include "tapegrad/io/hub.h"

namespace tapegrad::io {

/// Repeats `attempt` up to five times while it throws TransientError. The waits double, unless the
/// server asks for a longer one.
void with_retries(const HubOptions& options, const std::function<void()>& attempt);

}  // namespace tapegrad::io
