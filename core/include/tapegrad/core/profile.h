#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tapegrad/core/instrument.h"

namespace tapegrad {

/// What a Profile recorded. Threads are identified by their system ids.
struct Timeline {
  /// A parameter has its name, and any other tensor a number, such as %12.
  struct Use {
    std::string name;
    Shape shape;
    std::optional<size_t> producer;  ///< Among `ops`.
  };
  struct OpEvent {
    OpRun run;
    int thread;
    std::vector<Use> inputs;
    std::vector<Use> outputs;
    /// The time of its kernels on GPUs, if it queued any.
    std::optional<double> gpu_microseconds;
  };
  struct GpuEvent {
    GpuWork work;
    std::optional<size_t> op;  ///< Among `ops`.
  };
  struct Span {
    std::string name;
    int thread;
    Moment start;
    Moment end;
  };
  struct MemorySample {
    Moment moment;
    int64_t live_bytes;
  };

  Moment start;
  Moment end;
  /// Whether it ended by itself, on reaching Profile::kMaxOps.
  bool full = false;
  std::vector<OpEvent> ops;
  std::vector<Span> steps;
  std::vector<Span> work;  ///< When the pool's threads were busy.
  std::vector<GpuEvent> gpu;
  std::vector<Transfer> transfers;
  std::vector<MemorySample> memory;
  std::map<int, std::string> thread_names;
};

/// Records the ops of all threads, from its construction until stop().
///
///     Profile profile;
///     tape.backward(tape.record(forward));
///     std::cout << to_table(profile.stop());
class Profile {
 public:
  static constexpr size_t kMaxOps = 100'000;

  Profile();
  ~Profile();

  /// Ends the recording, after waiting for any GPU.
  const Timeline& stop();

 private:
  class Recorder;
  std::unique_ptr<Recorder> recorder_;
};

enum class GroupBy { kModule, kOp };

/// The calls of one op in one pass, and in one module unless they are grouped by op.
struct ProfileRow {
  std::string module;
  std::string op;
  Pass pass;
  int64_t calls = 0;
  /// For an op that runs on a GPU, the time of its kernels there.
  double microseconds = 0;
  /// The share of the steps' time, or of the whole profile if it has no steps.
  double percent = 0;
  /// Counted only for matrix products and attention.
  int64_t flops = 0;
  /// These three describe the longest call.
  Shape output_shape;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// The profile's rows, slowest first.
std::vector<ProfileRow> to_rows(const Timeline& timeline, GroupBy grouping = GroupBy::kModule);

/// The first `max_rows` rows as text, and the total of all rows.
std::string to_table(const Timeline& timeline, GroupBy grouping = GroupBy::kModule,
                     size_t max_rows = SIZE_MAX);

/// JSON in Chrome's trace format, which Perfetto opens.
std::string to_chrome_trace(const Timeline& timeline);

}  // namespace tapegrad
