#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tapegrad/tasks/step.h"

namespace tapegrad::train {

class Communicator;

/// The processes, or ranks, that work together. It is a handle. From begin_sum down, every rank
/// must make the same calls in the same order, one thread at a time. They throw an Error if another
/// rank has ended without doing so, or after TAPEGRAD_RANK_TIMEOUT seconds.
class Group {
 public:
  /// This process alone.
  Group() = default;

  /// All the processes that mpirun or srun started, or this process alone if neither did. The first
  /// call waits for the others, and takes this rank's part of its host's CPUs. From then on, a
  /// process that exits with a failure ends them all.
  static Group world();

  int rank() const;
  int size() const;
  /// The rank among the processes on this host.
  int local_rank() const;
  /// Rank 0 logs and saves.
  bool is_first() const { return rank() == 0; }

  /// `device`, except that the first GPU stands for this rank's own.
  Device own(Device device) const;

  /// Starts a sum over the ranks, which may overwrite `x`. The result is the same on all of them,
  /// and must not be touched before finish(). On a GPU it goes through NCCL.
  Tensor begin_sum(const Tensor& x) const;
  /// Lets the sums that have begun move on, without waiting.
  void advance() const;
  void finish() const;

  Tensor sum(const Tensor& x) const;
  /// Each rank's `x`, on the CPU. They may differ in the length of their first axis.
  std::vector<Tensor> gather(const Tensor& x) const;
  std::vector<std::string> gather(const std::string& text) const;
  /// Overwrites `x` with rank 0's.
  void broadcast(const Tensor& x) const;
  bool any(bool condition) const;
  void barrier() const { any(false); }

  /// Runs `work`, which must not talk to other ranks. If it throws on any rank, all throw.
  void together(const std::function<void()>& work) const;
  /// The same, but only rank 0 runs it.
  void on_first(const std::function<void()>& work) const;

  /// Throws on every rank, with the name and two of the values, unless all have the same settings.
  void require_same(const std::map<std::string, std::string>& settings) const;

  /// The group as a task or a Pipeline sees it.
  tasks::Ranks ranks() const;

 private:
  explicit Group(Communicator* communicator) : communicator_(communicator) {}

  Communicator* communicator_ = nullptr;
};

}  // namespace tapegrad::train
