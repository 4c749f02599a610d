#pragma once

// How the engine says what it is doing, for a Profile or a MemoryLog. While there is neither, each
// of these costs the test of one flag.

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tapegrad/core/tensor.h"

namespace tapegrad {

namespace detail {
extern std::atomic<bool> observed;
}

inline bool is_observed() { return detail::observed.load(std::memory_order_relaxed); }

using Moment = std::chrono::steady_clock::time_point;

enum class Pass { kForward, kRecompute, kBackward, kUpdate };

std::string_view to_string(Pass pass);

/// Where ops run: in which module, and in which pass.
struct Origin {
  std::string module;
  Pass pass = Pass::kForward;
};

/// While it lives, this is the origin of this thread's ops.
class OriginScope {
 public:
  OriginScope(std::string_view module, Pass pass) {
    if (is_observed()) enter({std::string(module), pass});
  }
  /// The module `name`, below the current one. An empty name is the current one.
  explicit OriginScope(std::string_view name) {
    if (is_observed()) enter(below_current(name));
  }
  ~OriginScope() {
    if (outer_) leave();
  }
  OriginScope(const OriginScope&) = delete;
  OriginScope& operator=(const OriginScope&) = delete;

  static const Origin& current();

 private:
  static Origin below_current(std::string_view name);
  void enter(Origin origin);
  void leave();

  std::optional<Origin> outer_;
};

struct OpRun {
  uint64_t id = 0;  ///< From 1.
  std::string name;
  Origin origin;
  Moment start;
  Moment end;
  int64_t flops = 0;
};

/// A kernel or a copy, as a GPU ran it.
struct GpuWork {
  Device gpu;
  std::string_view stream;
  /// Empty for a kernel. Otherwise "host to device", "device to host", "peer to peer" or
  /// "all-reduce".
  std::string_view copy;
  int64_t bytes = 0;  ///< The size of a copy.
  uint64_t op = 0;    ///< The id of the run that queued it, or 0.
  Moment start;
  Moment end;
};

/// An exchange with other processes, from its start until this one saw it end.
struct Transfer {
  std::string_view kind;
  int64_t bytes = 0;  ///< This process's contribution.
  Moment start;
  Moment end;
};

void report_transfer(const Transfer& transfer);

/// One run of an op, from here until it is finished or destroyed. Ops that it calls are part of it.
class Op {
 public:
  Op(const char* name) : name_(name) {
    if (is_observed()) begin();
  }
  ~Op() {
    if (run_) finish({}, {});
  }
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;

  const char* name() const { return name_; }

  /// Whether a profile or a memory log wants the op's operands. Call finish only then.
  bool observed() const { return run_ != nullptr; }
  /// Undefined tensors are skipped.
  void finish(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const;

  /// Adds floating-point operations to the op that this thread is running.
  static void count_flops(int64_t count);

 private:
  void begin();

  const char* name_;
  mutable std::unique_ptr<OpRun> run_;
};

/// Marks a step of training. A profile that has steps accounts for their time, and no other.
class StepScope {
 public:
  StepScope();
  ~StepScope();
  StepScope(const StepScope&) = delete;
  StepScope& operator=(const StepScope&) = delete;

 private:
  Moment start_;
};

/// How many profiles and logs have begun. Tensors need naming once after each.
uint64_t observation_count();

/// Calls a tensor `name`, below the current module, in place of a number.
void name_tensor(const Tensor& tensor, std::string_view name);

}  // namespace tapegrad
