#include <dlfcn.h>
#include <gtest/gtest.h>
#include <hdf5.h>

#include <atomic>
#include <thread>

#include "support/temporary_folder.h"
#include "tapegrad/io/checkpoint_file.h"

namespace {

std::atomic<bool> watching_hdf5 = false;
std::atomic<int> threads_in_hdf5 = 0;
std::atomic<int> watched_hdf5_calls = 0;
std::atomic<int> overlapping_hdf5_calls = 0;

}  // namespace

/// Stands in front of HDF5's own, which both reading and writing call.
hid_t H5Pcreate(hid_t cls_id) {  // NOLINT(readability-identifier-naming)
  if (watching_hdf5) {
    ++watched_hdf5_calls;
    if (++threads_in_hdf5 > 1) ++overlapping_hdf5_calls;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    --threads_in_hdf5;
  }
  return reinterpret_cast<hid_t (*)(hid_t)>(dlsym(RTLD_NEXT, "H5Pcreate"))(cls_id);
}

namespace tapegrad::testing {
namespace {

TEST(CheckpointThreads, OnlyOneIsInsideHdf5AtATime) {
  const TemporaryFolder folder;
  const auto write_and_read = [&](const std::string& name) {
    for (int i = 0; i < 3; ++i) {
      io::write_checkpoint_file(folder / name, {.texts = {{"name", name}}});
      EXPECT_EQ(io::read_checkpoint_file(folder / name).texts.at("name"), name);
    }
  };
  watching_hdf5 = true;
  {
    const std::jthread first(write_and_read, "a");
    const std::jthread second(write_and_read, "b");
  }
  watching_hdf5 = false;
  EXPECT_GT(watched_hdf5_calls, 0);
  EXPECT_EQ(overlapping_hdf5_calls, 0);
}

}  // namespace
}  // namespace tapegrad::testing
