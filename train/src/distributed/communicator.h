#pragma once

#include <atomic>
#include <chrono>
#include <list>
#include <thread>

#include "distributed/mpi_library.h"
#include "tapegrad/core/accelerator.h"

namespace tapegrad::train {

/// This process's part in an MPI job, from its start to the process's exit. No collective blocks
/// inside MPI, so that waiting can end with a message where MPI would hang.
class Communicator {
 public:
  /// Null unless a launcher started several processes.
  static Communicator* of_world();

  int rank() const { return rank_; }
  int size() const { return size_; }
  int local_rank() const { return local_rank_; }

  // These begin a collective on contiguous tensors on the CPU, and keep those until it has ended.
  void begin_sum(const Tensor& x, const Tensor& out);
  void begin_broadcast(const Tensor& x);
  /// `out` gets `bytes[i]` from each rank in turn.
  void begin_gather(const Tensor& x, const std::vector<int64_t>& bytes, const Tensor& out);

  /// Whether all that have begun have ended.
  bool advance();
  void wait();

  /// By the index of the GPU. Group makes them.
  std::map<int, std::unique_ptr<GpuGroup>> gpu_groups;

 private:
  struct Pending {
    Transfer transfer;
    std::vector<Tensor> buffers;
    Mpi::Request request = nullptr;
  };

  explicit Communicator(int launched);

  void check(int status) const;
  /// For this thread, until its wait is over.
  void claim();
  bool has_ended(Mpi::Request& request) const;
  Mpi::Request* begin(std::string_view kind, int64_t bytes, std::vector<Tensor> buffers);
  void share_host();
  void hear_farewells();
  void leave(int status);

  Mpi mpi_;
  int was_initialized_ = 0;
  /// A copy of the world, so that no other user of MPI can meet our messages.
  Mpi::Comm all_ = nullptr;
  pid_t process_;
  std::atomic<std::thread::id> user_;
  std::chrono::duration<double> timeout_;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;

  std::list<Pending> pending_;
  int64_t begun_ = 0;

  /// A rank that exits tells the others, and how many collectives it has begun.
  struct Farewell {
    int64_t rank = 0;
    int64_t begun = INT64_MAX;
  };
  Farewell incoming_;
  Mpi::Request listening_ = nullptr;
  Farewell earliest_;
  int farewells_ = 0;
};

}  // namespace tapegrad::train
