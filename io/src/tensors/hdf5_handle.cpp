#include "tensors/hdf5_handle.h"

#include <pthread.h>

#include <string>

namespace tapegrad::io::hdf5 {
namespace {

std::mutex library_mutex;

// A child must not start with the lock of a thread that it lacks.
const int kHandlesFork = pthread_atfork(
    [] { library_mutex.lock(); }, [] { library_mutex.unlock(); }, [] { library_mutex.unlock(); });

Handle bool_type() {
  Handle type(H5Tenum_create(H5T_STD_I8LE));
  constexpr int8_t kFalse = 0;
  constexpr int8_t kTrue = 1;
  check(H5Tenum_insert(type, "FALSE", &kFalse));
  check(H5Tenum_insert(type, "TRUE", &kTrue));
  return type;
}

}  // namespace

void throw_failure() {
  std::string cause = "unknown HDF5 error";
  const auto keep_last = [](unsigned, const H5E_error2_t* error, void* kept) -> herr_t {
    if (error->desc != nullptr) *static_cast<std::string*>(kept) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep_last, &cause);
  H5Eclear2(H5E_DEFAULT);
  throw Failure(cause);
}

std::unique_lock<std::mutex> lock_library() {
  std::unique_lock lock(library_mutex);
  check(H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr));
  check(H5PLset_loading_state(0));
  return lock;
}

Handle type_of(DType dtype) {
  if (dtype == DType::kBool) return bool_type();
  if (dtype == DType::kInt32) return Handle(H5Tcopy(H5T_STD_I32LE));
  if (dtype == DType::kInt64) return Handle(H5Tcopy(H5T_STD_I64LE));
  return Handle(H5Tcopy(dtype == DType::kFloat32 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE));
}

Handle text_type() { return Handle(H5Tcopy(H5T_STD_U8LE)); }

}  // namespace tapegrad::io::hdf5
