#include "tapegrad/train/group.h"

#include <numeric>

#include "distributed/communicator.h"
#include "tapegrad/io/json.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/train/task.h"

namespace tapegrad::train {
namespace {

Tensor contiguous_on_host(const Tensor& x) { return kernels::contiguous(x).to(Device()); }

// An error keeps its kind on other ranks, so that all of them take the same way out.

char kind_of(const std::exception& error) {
  if (dynamic_cast<const FileNotFoundError*>(&error) != nullptr) return 'f';
  if (dynamic_cast<const IoError*>(&error) != nullptr) return 'i';
  if (dynamic_cast<const NotFiniteError*>(&error) != nullptr) return 'n';
  if (dynamic_cast<const OutOfMemoryError*>(&error) != nullptr) return 'm';
  return dynamic_cast<const ValueError*>(&error) != nullptr ? 'v' : 'e';
}

[[noreturn]] void throw_kind(char kind, const std::string& message) {
  if (kind == 'f') throw FileNotFoundError(message);
  if (kind == 'i') throw IoError(message);
  if (kind == 'n') throw NotFiniteError(message);
  if (kind == 'm') throw OutOfMemoryError(message);
  if (kind == 'v') throw ValueError(message);
  throw Error(message);
}

}  // namespace

Group Group::world() { return Group(Communicator::of_world()); }

int Group::rank() const { return communicator_ ? communicator_->rank() : 0; }
int Group::size() const { return communicator_ ? communicator_->size() : 1; }
int Group::local_rank() const { return communicator_ ? communicator_->local_rank() : 0; }

Device Group::own(Device device) const {
  // A scheduler may show each rank only the GPU that is meant for it.
  const bool may_choose = device == Device::cuda(0) && local_rank() > 0 && cuda_device_count() > 1;
  return may_choose ? Device::cuda(local_rank()) : device;
}

Tensor Group::begin_sum(const Tensor& x) const {
  if (!communicator_ || x.numel() == 0) return x;
  const Op op("all_reduce");
  Tensor input = kernels::contiguous(x);
  if (x.device().is_cpu()) {
    Tensor result = Tensor::empty(x.shape(), x.options());
    communicator_->begin_sum(input, result);
    return result;
  }
  auto& gpu_groups = communicator_->gpu_groups;
  if (!gpu_groups.contains(x.device().index())) {
    Accelerator& accelerator = accelerator_of(x.device());
    const std::string ticket = gather(is_first() ? accelerator.new_group_ticket() : "")[0];
    gpu_groups.emplace(x.device().index(),
                       accelerator.join_group(x.device(), ticket, rank(), size()));
  }
  gpu_groups.at(x.device().index())->begin_sum(input);
  return input;
}

void Group::advance() const {
  if (!communicator_) return;
  const Op op("communicate");
  communicator_->advance();
}

void Group::finish() const {
  if (!communicator_) return;
  const Op op("wait_for_ranks");
  communicator_->wait();
  for (const auto& [index, gpu_group] : communicator_->gpu_groups) gpu_group->finish_sums();
}

Tensor Group::sum(const Tensor& x) const {
  Tensor result = begin_sum(kernels::clone(x));
  finish();
  return result;
}

std::vector<Tensor> Group::gather(const Tensor& x) const {
  require(x.rank() > 0, "ranks cannot gather scalars, which have no first axis");
  const Tensor own = contiguous_on_host(x);
  if (!communicator_) return {own};

  std::vector<int64_t> lengths(size());
  lengths[rank()] = x.size(0);
  lengths = sum(Tensor::from(lengths)).to_vector<int64_t>();
  std::vector<int64_t> bytes = lengths;
  for (int64_t& count : bytes) count *= x.shape().without(0).numel() * size_of(x.dtype());
  const Tensor all =
      Tensor::empty(x.shape().with(0, std::reduce(lengths.begin(), lengths.end())), own.options());
  communicator_->begin_gather(own, bytes, all);
  finish();

  std::vector<Tensor> parts;
  for (int64_t end = 0; const int64_t length : lengths) {
    end += length;
    parts.push_back(all.slice(0, end - length, end));
  }
  return parts;
}

std::vector<std::string> Group::gather(const std::string& text) const {
  std::vector<std::string> texts;
  for (const Tensor& part : gather(Tensor::from(std::vector<int32_t>(text.begin(), text.end())))) {
    texts.emplace_back(part.data<int32_t>(), part.data<int32_t>() + part.numel());
  }
  return texts;
}

void Group::broadcast(const Tensor& x) const {
  if (!communicator_) return;
  const Tensor buffer = contiguous_on_host(x);
  communicator_->begin_broadcast(buffer);
  finish();
  if (!is_first() && buffer.storage() != x.storage()) kernels::copy_into(buffer, x);
}

bool Group::any(bool condition) const {
  return communicator_ ? sum(Tensor::from<int32_t>({condition ? 1 : 0})).item() > 0 : condition;
}

void Group::together(const std::function<void()>& work) const {
  if (!communicator_) return work();
  try {
    work();
  } catch (const std::exception& error) {
    gather(kind_of(error) + std::string(error.what()));
    throw;
  }
  for (int other = 0; const std::string& failure : gather(std::string())) {
    if (!failure.empty()) throw_kind(failure[0], fmt::format("on rank {}: {}", other, &failure[1]));
    ++other;
  }
}

void Group::on_first(const std::function<void()>& work) const {
  together([&] {
    if (is_first()) work();
  });
}

void Group::require_same(const std::map<std::string, std::string>& settings) const {
  if (!communicator_) return;
  const std::vector<std::string> all = gather(io::SortedJson(settings).dump());
  const auto other = std::ranges::find_if(all, [&](const auto& one) { return one != all[0]; });
  if (other == all.end()) return;
  const auto ours = io::SortedJson::parse(all[0]);
  const auto theirs = io::SortedJson::parse(*other);
  for (const auto& [name, value] : ours.items()) {
    require(theirs.value(name, value) == value,
            "the ranks disagree on {}: {} on rank 0, but {} on rank {}", name,
            value.get<std::string>(), theirs.value(name, ""), other - all.begin());
  }
  fail("ranks 0 and {} are doing different things; all must make the same calls in the same order",
       other - all.begin());
}

tasks::Ranks Group::ranks() const {
  const auto gather_results = [group = *this](const tasks::Ranks::Compute& compute) {
    Tensor own;
    group.together([&] { own = compute(); });
    return group.gather(own);
  };
  return {rank(), size(), gather_results, [group = *this](const std::string& digest) {
            group.require_same({{"the texts", digest}});
          }};
}

}  // namespace tapegrad::train
