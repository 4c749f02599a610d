#pragma once

#include <dlfcn.h>

#include <string>

#include "tapegrad/core/require.h"

namespace tapegrad {

/// A library that is loaded only once it is needed, and stays until the process ends.
class SharedLibrary {
 public:
  /// `complaint` begins the message of a ValueError.
  SharedLibrary(const std::string& name, int flags, std::string complaint)
      : handle_(dlopen(name.c_str(), RTLD_NOW | flags)), complaint_(std::move(complaint)) {
    if (handle_ == nullptr) fail("{}: {}", complaint_, dlerror());
  }

  /// A function or a variable, which becomes whatever pointer it is assigned to.
  struct Symbol {
    void* address;

    template <class T>
    operator T*() const {
      return reinterpret_cast<T*>(address);
    }
  };

  Symbol operator[](const char* name) const {
    void* const address = dlsym(handle_, name);
    if (address == nullptr) fail("{}: {}", complaint_, dlerror());
    return {address};
  }

 private:
  void* handle_;
  std::string complaint_;
};

}  // namespace tapegrad
