#include "distributed/communicator.h"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "distributed/host.h"
#include "tapegrad/core/random.h"
#include "tapegrad/io/text.h"

namespace tapegrad::train {
namespace {

using namespace std::chrono_literals;

/// MPI counts in ints.
constexpr int64_t kMaxCount = int64_t{1} << 30;
constexpr int kFarewellTag = 0;

std::optional<double> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return std::nullopt;
  const std::optional<double> number = io::parse_number(text);
  require(number > 0, "{} is {:?}, but must be a positive number", variable, text);
  return number;
}

/// A rank's children inherit the launcher's variables, and learn from this one to ignore them.
constexpr const char* kJoined = "TAPEGRAD_PARENT_IS_A_RANK";

/// By Open MPI's mpirun, Slurm's srun, or another MPI's launcher, which is then refused. 0 for
/// none.
int launched_processes() {
  if (has_variable(kJoined)) return 0;
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "PMI_SIZE"}) {
    if (const std::optional<double> count = number_in(variable)) return static_cast<int>(*count);
  }
  return 0;
}

Mpi::Type mpi_type(const Mpi& mpi, DType dtype) {
  switch (dtype) {
    case DType::kFloat32: return mpi.float32;
    case DType::kFloat64: return mpi.float64;
    case DType::kInt32: return mpi.int32;
    case DType::kInt64: return mpi.int64;
    default: fail("ranks cannot sum tensors of {}", dtype);
  }
}

}  // namespace

Communicator* Communicator::of_world() {
  static Communicator* const world = []() -> Communicator* {
    const int launched = launched_processes();
    if (launched == 1) take_share_of_cpus(std::array{affinity()}, 0, sees_binding_request());
    if (launched <= 1) return nullptr;
    require(has_variable("PMIX_RANK") || has_variable("PMI_RANK"),
            "{} processes were started, but not as an MPI job; use srun --mpi=pmix, or mpirun",
            launched);
    return new Communicator(launched);
  }();
  return world;
}

Communicator::Communicator(int launched)
    : process_(getpid()), timeout_(number_in("TAPEGRAD_RANK_TIMEOUT").value_or(1800)) {
  // By default, fewer than four ranks would sum on one of them while the others wait.
  if (launched < 4) setenv("OMPI_MCA_coll_libnbc_iallreduce_algorithm", "ring", /*overwrite=*/0);
  int provided = 0;
  check(mpi_.initialized(&was_initialized_));  // As by mpi4py.
  if (was_initialized_ == 0)
    check(mpi_.init_thread(nullptr, nullptr, Mpi::kThreadSerialized, &provided));
  check(mpi_.comm_dup(mpi_.world, &all_));
  check(mpi_.comm_set_errhandler(all_, mpi_.errors_return));
  check(mpi_.comm_rank(all_, &rank_));
  check(mpi_.comm_size(all_, &size_));
  require(size_ == launched,
          "{} processes were started, but Open MPI sees {}; use its mpirun, or srun --mpi=pmix",
          launched, size_);
  setenv(kJoined, "1", /*overwrite=*/1);
  share_host();
  set_dropout_lane(rank_);
  on_exit([](int status, void* self) { static_cast<Communicator*>(self)->leave(status); }, this);
}

void Communicator::share_host() {
  Mpi::Comm host = nullptr;
  int neighbours = 0;
  check(mpi_.comm_split_type(all_, Mpi::kCommTypeShared, rank_, mpi_.no_info, &host));
  check(mpi_.comm_rank(host, &local_rank_));
  check(mpi_.comm_size(host, &neighbours));

  const cpu_set_t own = affinity();
  std::vector<cpu_set_t> all(neighbours);
  check(mpi_.allgather(&own, sizeof(own), mpi_.byte, all.data(), sizeof(own), mpi_.byte, host));
  const char sees_request = sees_binding_request() ? 1 : 0;
  std::vector<char> requests(size_);
  check(mpi_.allgather(&sees_request, 1, mpi_.byte, requests.data(), 1, mpi_.byte, all_));
  take_share_of_cpus(all, local_rank_, std::ranges::count(requests, 1) > 0);
}

void Communicator::check(int status) const {
  if (status == 0) return;
  std::array<char, Mpi::kMaxErrorString> text{};
  int length = 0;
  mpi_.error_string(status, text.data(), &length);
  fail<Error>("MPI failed: {}", text.data());
}

void Communicator::claim() {
  require<Error>(getpid() == process_, "a forked process cannot talk to the other ranks");
  std::thread::id user;
  require<Error>(user_.compare_exchange_strong(user, std::this_thread::get_id()) ||
                     user == std::this_thread::get_id(),
                 "only one thread at a time can talk to the other ranks");
}

Mpi::Request* Communicator::begin(std::string_view kind, int64_t bytes,
                                  std::vector<Tensor> buffers) {
  claim();
  ++begun_;
  return &pending_.emplace_back(Pending{{kind, bytes, Moment::clock::now()}, std::move(buffers)})
              .request;
}

void Communicator::begin_sum(const Tensor& x, const Tensor& out) {
  const Mpi::Type type = mpi_type(mpi_, x.dtype());
  const int64_t width = size_of(x.dtype());
  for (int64_t first = 0; first < x.numel(); first += kMaxCount / width) {
    const int64_t count = std::min(kMaxCount / width, x.numel() - first);
    check(mpi_.iallreduce(x.bytes() + first * width, out.mutable_bytes() + first * width,
                          static_cast<int>(count), type, mpi_.sum, all_,
                          begin("all-reduce", count * width, {x, out})));
  }
}

void Communicator::begin_broadcast(const Tensor& x) {
  for (int64_t first = 0; first < x.nbytes(); first += kMaxCount) {
    const int64_t bytes = std::min(kMaxCount, x.nbytes() - first);
    check(mpi_.ibcast(x.mutable_bytes() + first, static_cast<int>(bytes), mpi_.byte, /*root=*/0,
                      all_, begin("broadcast", bytes, {x})));
  }
}

void Communicator::begin_gather(const Tensor& x, const std::vector<int64_t>& bytes,
                                const Tensor& out) {
  require(out.nbytes() <= INT32_MAX, "ranks cannot gather {} bytes at once", out.nbytes());
  const Tensor layout = Tensor::empty({2, size_}, {DType::kInt32});
  auto* const counts = layout.mutable_data<int32_t>();
  std::ranges::copy(bytes, counts);
  std::exclusive_scan(counts, counts + size_, counts + size_, 0);
  check(mpi_.iallgatherv(x.bytes(), counts[rank_], mpi_.byte, out.mutable_bytes(), counts,
                         counts + size_, mpi_.byte, all_,
                         begin("all-gather", x.nbytes(), {x, out, layout})));
}

bool Communicator::has_ended(Mpi::Request& request) const {
  int done = 0;
  check(mpi_.test(&request, &done, nullptr));
  return done != 0;
}

bool Communicator::advance() {
  for (; !pending_.empty() && has_ended(pending_.front().request); pending_.pop_front()) {
    pending_.front().transfer.end = Moment::clock::now();
    report_transfer(pending_.front().transfer);
  }
  return pending_.empty();
}

void Communicator::wait() {
  claim();
  const Moment start = Moment::clock::now();
  while (!advance()) {
    hear_farewells();
    require<Error>(begun_ <= earliest_.begun, "rank {} has ended, but this one still needs it",
                   earliest_.rank);
    const auto waited = Moment::clock::now() - start;
    require<Error>(waited < timeout_,
                   "the other ranks have not answered for {} seconds; if they are only slow, raise "
                   "TAPEGRAD_RANK_TIMEOUT",
                   timeout_.count());
    // Data moves only while MPI is called, so only a long wait is worth a sleep.
    waited < 100ms ? std::this_thread::yield() : std::this_thread::sleep_for(100us);
  }
  user_ = std::thread::id();
}

void Communicator::hear_farewells() {
  while (farewells_ < size_ - 1) {
    if (listening_ == nullptr) {
      check(mpi_.irecv(&incoming_, sizeof(incoming_), mpi_.byte, Mpi::kAnySource, kFarewellTag,
                       all_, &listening_));
    }
    if (!has_ended(listening_)) return;
    listening_ = nullptr;
    ++farewells_;
    if (incoming_.begun < earliest_.begun) earliest_ = incoming_;
  }
}

void Communicator::leave(int status) {
  int has_finalized = 0;
  mpi_.finalized(&has_finalized);
  if (getpid() != process_ || has_finalized != 0) return;
  std::fflush(nullptr);
  // With a collective left open, this rank has caught the error that ended its wait.
  if (status != 0 || !pending_.empty()) mpi_.abort(all_, status != 0 ? status : 1);

  const Farewell farewell{rank_, begun_};
  std::vector<Mpi::Request> sends;
  for (int other = 0; other < size_; ++other) {
    if (other == rank_) continue;
    check(mpi_.isend(&farewell, sizeof(farewell), mpi_.byte, other, kFarewellTag, all_,
                     &sends.emplace_back()));
  }
  // Without a limit: rank 0 may have much to do on its own.
  const auto is_sent = [&](Mpi::Request& send) { return has_ended(send); };
  for (; farewells_ < size_ - 1 || !std::ranges::all_of(sends, is_sent); hear_farewells()) {
    std::this_thread::sleep_for(1ms);
  }
  if (was_initialized_ == 0) mpi_.finalize();
}

}  // namespace tapegrad::train
