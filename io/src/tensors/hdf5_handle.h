#pragma once

#include <hdf5.h>

#include <stdexcept>
#include <utility>

#include <mutex>
#include "tapegrad/core/dtype.h"

namespace tapegrad::io::hdf5 {

/// What HDF5 reported. The caller knows which file it is about, and rethrows it with that name.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws a Failure with the innermost cause on HDF5's error stack.
[[noreturn]] void throw_failure();

/// Passes on the result of an HDF5 call, unless it is negative.
template <class Result>
Result check(Result result) {
  if (result < 0) throw_failure();
  return result;
}

/// Owns an identifier of any kind.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(check(id)) {}
  ~Handle() {
    if (id_ != H5I_INVALID_HID) H5Idec_ref(id_);
  }
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}

  operator hid_t() const { return id_; }

  /// Closes now, where a failure can be reported.
  void close() { check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID))); }

 private:
  hid_t id_;
};

/// Hold this around every use of HDF5, which most builds do not make thread-safe. It also stops
/// HDF5 from loading plugins, and from printing this thread's errors.
[[nodiscard]] std::unique_lock<std::mutex> lock_library();

/// A dtype as h5py stores it. A bool is an enumeration of FALSE and TRUE.
Handle type_of(DType dtype);

/// The type of a text's bytes, which no tensor has.
Handle text_type();

}  // namespace tapegrad::io::hdf5
