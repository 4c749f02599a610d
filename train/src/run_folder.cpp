#include "tapegrad/train/run_folder.h"

#include <charconv>

#include <utility>
#include "run_log.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/output_guard.h"
#include "tapegrad/train/checkpoint.h"

namespace tapegrad::train {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSetAside = ".replaced";

std::optional<int64_t> step_of(const std::string& file_name) {
  constexpr std::string_view kPrefix = "checkpoint-";
  if (!file_name.starts_with(kPrefix)) return std::nullopt;
  int64_t step = 0;
  const auto parsed =
      std::from_chars(file_name.data() + kPrefix.size(), file_name.data() + file_name.size(), step);
  if (parsed.ec != std::errc() || std::string_view(parsed.ptr) != ".h5") return std::nullopt;
  return step;
}

fs::path suffixed(fs::path file, const char* suffix) { return file += suffix; }

bool is_set_aside(const fs::path& file) {
  return file.extension() == kSetAside && (step_of(file.stem()) || file.stem() == kLogFile);
}

}  // namespace

fs::path OutputOptions::predictions_file() const {
  fs::path file = output_dir / "predictions.jsonl";
  require(overwrite_output_dir || resume_from_checkpoint || !exists(file),
          "{} exists; move it, or pass {}", file, "overwrite_output_dir"_option);
  return file;
}

bool RunFolder::reserves(const std::string& name) {
  return io::is_model_file(name) || step_of(name) || name == kLogFile || is_set_aside(name);
}

RunFolder::RunFolder(OutputOptions options, Group group)
    : options_(std::move(options)), group_(group) {
  group_.on_first([&] { claim(); });
}

void RunFolder::claim() {
  require(!path().empty(), "training needs an output folder");
  lock_.emplace(path());
  validate(options_.table());
  const std::optional<fs::path>& resume_from = options_.resume_from_checkpoint;
  if (resume_from && resume_from->empty()) {
    require<FileNotFoundError>(!checkpoints().empty(), "{}: there is no checkpoint to resume from",
                               path());
    continues_own_run_ = true;
  } else if (resume_from) {
    require<FileNotFoundError>(fs::is_regular_file(*resume_from),
                               "{}: there is no such checkpoint file", *resume_from);
    continues_own_run_ = fs::equivalent(fs::canonical(*resume_from).parent_path(), path());
  }
  if (!continues_own_run_ && !options_.overwrite_output_dir) require_no_results();
}

RunFolder::~RunFolder() {
  if (!provisional_.empty()) return;  // It could not be withdrawn, and must not mix with those.
  std::error_code stays_aside;
  for (const fs::path& file : set_aside_) fs::rename(suffixed(file, kSetAside), file, stays_aside);
}

void RunFolder::unlock() {
  if (lock_) lock_->release();
}

void RunFolder::require_no_results() const {
  for (const fs::directory_entry& entry : fs::directory_iterator(path())) {
    const std::string name = entry.path().filename();
    // Our log alone is what a run leaves when it stops before its first checkpoint: nothing to
    // lose.
    require(!reserves(name) || (name == kLogFile && is_training_log(entry.path())),
            "{} already holds a model or a run, with {}; choose another folder, or pass "
            "{} to replace it for good{}",
            path(), name, "overwrite_output_dir"_option,
            checkpoints().empty()
                ? ""
                : fmt::format(", or {} to go on", "resume_from_checkpoint"_option));
  }
}

std::optional<SavedRun> RunFolder::open_checkpoint(
    const std::function<void(const std::string&)>& notify) {
  if (peeked_) return std::exchange(peeked_, {});
  std::optional<SavedRun> saved;
  group_.on_first([&] { saved = read_checkpoint(notify); });
  if (!group_.any(saved.has_value())) return std::nullopt;
  if (!saved) saved.emplace();
  saved->path = group_.gather(saved->path.native())[0];
  broadcast(saved->checkpoint, group_);
  return saved;
}

const std::optional<SavedRun>& RunFolder::peek_at_checkpoint(
    const std::function<void(const std::string&)>& notify) {
  return peeked_ = open_checkpoint(notify);
}

std::optional<SavedRun> RunFolder::read_checkpoint(
    const std::function<void(const std::string&)>& notify) {
  const std::optional<fs::path>& named_file = options_.resume_from_checkpoint;
  if (!named_file) return std::nullopt;
  if (!named_file->empty()) return SavedRun{*named_file, io::read_checkpoint_file(*named_file)};

  for (auto saved = checkpoints();; saved.erase(std::prev(saved.end()))) {
    const fs::path& file = saved.rbegin()->second;
    try {
      return SavedRun{file, io::read_checkpoint_file(file)};
    } catch (const io::DamagedCheckpointError& error) {
      if (saved.size() == 1) throw;
      if (notify) notify(fmt::format("{}; trying the checkpoint before it", error.what()));
      damaged_.push_back(file);
    }
  }
}

void RunFolder::begin(int64_t step) {
  group_.on_first([&] { clear_way_for(step); });
}

void RunFolder::clear_way_for(int64_t step) {
  auto replaced = checkpoints();
  std::erase_if(replaced, [&](const auto& saved) {
    return (continues_own_run_ && saved.first <= step) ||
           std::ranges::count(damaged_, saved.second) > 0;
  });
  if (!replaced.empty() && !options_.overwrite_output_dir) {
    fail(
        "going back to step {} would replace {}; pass {} to allow that, or "
        "choose another folder",
        step, replaced.rbegin()->second, "overwrite_output_dir"_option);
  }
  for (const fs::path& file : damaged_) io::rename_file(file, suffixed(file, ".damaged"));

  const fs::path log = path() / kLogFile;
  if (!replaced.empty() && fs::exists(log)) {
    io::write_file(suffixed(log, kSetAside), io::read_file(log));
    set_aside_.push_back(log);
  }
  for (const auto& [old_step, file] : replaced) {
    io::rename_file(file, suffixed(file, kSetAside));
    set_aside_.push_back(file);
  }
  io::write_file(log, continues_own_run_ ? log_up_to(step, log) : "");
  if (const auto lines = metrics_in_log(log); !lines.empty()) last_inherited_line_ = lines.back();
}

void RunFolder::log(int64_t step, const Metrics& metrics) const {
  Metrics line = metrics;
  line["step"] = static_cast<double>(step);
  if (!group_.is_first() || line == last_inherited_line_) return;
  io::append_to_file(path() / kLogFile, log_line(step, metrics));
}

std::vector<Metrics> RunFolder::read_log() const { return metrics_in_log(path() / kLogFile); }

void RunFolder::save_checkpoint(int64_t step, const io::CheckpointFile& checkpoint) {
  save_provisionally(step, checkpoint);
  confirm_checkpoint();
}

void RunFolder::save_provisionally(int64_t step, const io::CheckpointFile& checkpoint) {
  group_.on_first([&] { write_checkpoint(step, checkpoint); });
}

void RunFolder::remove_checkpoint(int64_t step) {
  group_.on_first([&] {
    if (const auto saved = checkpoints(); saved.contains(step)) io::remove_file(saved.at(step));
  });
}

void RunFolder::confirm_checkpoint() {
  group_.on_first([&] { prune(); });
}

void RunFolder::withdraw_checkpoint() {
  group_.on_first([&] {
    io::remove_file(provisional_);
    provisional_.clear();
  });
}

void RunFolder::salvage(int64_t step, const std::function<io::CheckpointFile()>& capture) {
  if (!group_.is_first()) return;
  if (provisional_.empty()) write_checkpoint(step, capture());
  prune();
}

void RunFolder::write_checkpoint(int64_t step, const io::CheckpointFile& checkpoint) {
  // A resumed run never writes these lines again.
  if (fs::exists(path() / kLogFile)) io::sync_to_disk(path() / kLogFile);
  const fs::path file = path() / fmt::format("checkpoint-{}.h5", step);
  try {
    io::write_checkpoint_file(file, checkpoint);
  } catch (const IoError&) {
    if (fs::exists(file)) set_aside_.clear();  // It is whole, though its name may not be synced.
    throw;
  }
  provisional_ = file;
}

void RunFolder::prune() {
  provisional_.clear();
  set_aside_.clear();
  for (const fs::directory_entry& entry : fs::directory_iterator(path())) {
    if (is_set_aside(entry.path())) io::remove_file(entry.path());
  }
  if (options_.save_total_limit == 0) return;
  auto saved = checkpoints();
  std::erase_if(saved, [](const auto& one) { return !io::is_checkpoint_file(one.second); });
  for (; std::ssize(saved) > options_.save_total_limit; saved.erase(saved.begin())) {
    io::remove_file(saved.begin()->second);
  }
}

std::map<int64_t, fs::path> RunFolder::checkpoints() const {
  std::map<int64_t, fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(path())) {
    if (const auto step = step_of(entry.path().filename())) files[*step] = entry.path();
  }
  return files;
}

}  // namespace tapegrad::train
