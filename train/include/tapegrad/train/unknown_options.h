#pragma once

#include <span>
#include <string>

namespace tapegrad::train {

/// For an option that is none of the `known`. If it is one of Transformers' that changes nothing
/// here, or one that `is_off`, returns a message that says so. Otherwise throws a ValueError that
/// names the nearest thing that we have.
std::string excuse_unknown_option(const std::string& name, bool is_off,
                                  std::span<const std::string> known);

}  // namespace tapegrad::train
