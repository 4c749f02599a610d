#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <iostream>
#include <stdexcept>

namespace tapegrad::testing {

/// Runs a function in a fork of this process. A child that outlives the object is killed.
class ChildProcess {
 public:
  /// `work` says whether it succeeded.
  explicit ChildProcess(const std::function<bool()>& work) : id_(fork()) {
    if (id_ < 0) throw std::runtime_error("cannot fork");
    if (id_ > 0) return;
    try {
      _exit(work() ? 0 : 1);
    } catch (const std::exception& error) {
      std::cerr << "in a child process: " << error.what() << '\n';
      _exit(1);
    }
  }
  ~ChildProcess() { kill(); }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// For the child to call. It returns after the parent's `resume`.
  static void pause() { raise(SIGSTOP); }

  // These two wait until the child pauses or ends.
  bool pauses() { return WIFSTOPPED(wait()); }
  bool succeeds() { return wait() == 0; }

  void resume() const { ::kill(id_, SIGCONT); }
  void kill() {
    if (has_ended_) return;
    ::kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
    has_ended_ = true;
  }

 private:
  int wait() {
    int status = -1;
    waitpid(id_, &status, WUNTRACED);
    has_ended_ = !WIFSTOPPED(status);
    return status;
  }

  pid_t id_;
  bool has_ended_ = false;
};

}  // namespace tapegrad::testing
