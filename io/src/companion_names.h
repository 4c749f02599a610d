#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <string>

#include "tapegrad/io/companion_files.h"

namespace tapegrad::io {

inline constexpr std::array kLicenseFiles{"LICENSE", "LICENSE.md", "LICENSE.txt", "NOTICE"};

/// Calls `provide` with the name of each companion file that `folder` may have. That returns
/// whether the file is there, having fetched it if need be.
void for_each_companion_file(const std::filesystem::path& folder,
                             const std::function<bool(const std::string& name)>& provide);

}  // namespace tapegrad::io
