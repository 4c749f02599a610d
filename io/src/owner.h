#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tapegrad::io {

/// A new, unique tag that names this process and its host. It goes into the names of temporaries
/// and into lock files, so that others can tell whether their owner is alive without a lock.
std::string new_owner_tag();

enum class Owner : uint8_t {
  kDead,
  /// Or its process id has been given to another.
  kAlive,
  /// On another host, in another container, or from before a restart: there is no asking.
  kElsewhere,
  kUntagged,
};

/// What became of the process whose tag is in `text`.
Owner owner_of(std::string_view text);

}  // namespace tapegrad::io
