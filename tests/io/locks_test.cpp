#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/file.h>

#include "io/child_process.h"
#include "io/failing_system_call.h"
#include "support/temporary_folder.h"
#include "support/throws.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/folder_lock.h"
#include "tapegrad/io/folder_update.h"

namespace tapegrad::testing {
namespace {

namespace fs = std::filesystem;

ChildProcess without_flock(const std::function<bool()>& work) {
  return ChildProcess([&] {
    fail_system_call(SYS_flock, ENOSYS);
    return work();
  });
}

TEST(FolderLock, AdmitsOneHolderAtATimeAndLeavesNothing) {
  const TemporaryFolder folder;
  const auto lock = [&] { const io::FolderLock second(folder / "run"); };
  {
    const io::FolderLock first(folder / "run");
    EXPECT_TRUE(throws<IoError>(lock, "run is in use by another process"));
  }
  EXPECT_NO_THROW(lock());
  EXPECT_TRUE(fs::is_empty(folder / "run"));
}

TEST(FolderLock, LocksAFileWhichNfsSharesBetweenHosts) {
  const TemporaryFolder folder;
  const io::FolderLock lock(folder.path());
  const int descriptor = open((folder / ".tapegrad-lock").c_str(), O_RDWR);
  ASSERT_GE(descriptor, 0);
  EXPECT_NE(flock(descriptor, LOCK_EX | LOCK_NB), 0);
  close(descriptor);
}

TEST(FolderLock, WithoutFlockLastsAsLongAsItsHolder) {
  const TemporaryFolder folder;
  const auto lock = [&] { const io::FolderLock second(folder.path()); };
  const auto is_refused = [&]() -> bool { return throws<IoError>(lock, "is in use"); };
  ChildProcess holder = without_flock([&] {
    const io::FolderLock first(folder.path());
    ChildProcess::pause();
    return true;
  });
  ASSERT_TRUE(holder.pauses());
  EXPECT_TRUE(without_flock(is_refused).succeeds());
  holder.kill();
  EXPECT_FALSE(without_flock(is_refused).succeeds());
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(Temporaries, WithoutFlockOnlyThoseOfDeadWritersAreCleared) {
  const TemporaryFolder folder;
  const auto write_slowly = [&] {
    io::AtomicFile file(folder / "file");
    file.write("under way");
    const io::FolderUpdate update(folder.path());
    io::write_file(update / "config.json", "{}");
    ChildProcess::pause();
    file.commit();
    update.commit();
    return true;
  };
  ChildProcess living = without_flock(write_slowly);
  ASSERT_TRUE(living.pauses());
  ChildProcess killed = without_flock(write_slowly);
  ASSERT_TRUE(killed.pauses());
  killed.kill();
  EXPECT_TRUE(without_flock([&] { return io::write_file(folder / "other", ""), true; }).succeeds());
  living.resume();
  EXPECT_TRUE(living.succeeds());
  EXPECT_EQ(folder.read("file"), "under way");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 3);
}

TEST(Temporaries, ThoseOfAnotherHostStayForADayThoughTheirLockIsFree) {
  const TemporaryFolder folder;
  const fs::path theirs = folder.write(".tapegrad-unfinished-host0123456789ab-7-00", "half");
  io::write_file(folder / "a", "");
  ASSERT_TRUE(fs::exists(theirs));
  fs::last_write_time(theirs, fs::last_write_time(theirs) - std::chrono::hours(25));
  io::write_file(folder / "a", "");
  EXPECT_FALSE(fs::exists(theirs));
}

}  // namespace
}  // namespace tapegrad::testing
