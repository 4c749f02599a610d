#include "tapegrad/train/run_folder.h"

#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>

#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"

namespace tapegrad::train {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLog = "metrics.jsonl";

std::optional<int64_t> step_of(const std::string& file_name) {
  constexpr std::string_view kPrefix = "checkpoint-";
  if (!file_name.starts_with(kPrefix)) return std::nullopt;
  int64_t step = 0;
  const auto parsed =
      std::from_chars(file_name.data() + kPrefix.size(), file_name.data() + file_name.size(), step);
  if (parsed.ec != std::errc() || std::string_view(parsed.ptr) != ".h5") return std::nullopt;
  return step;
}

fs::path named(const fs::path& folder) {
  require(!folder.empty(), "training needs an output folder");
  return folder;
}

}  // namespace

RunFolder::RunFolder(OutputOptions options)
    : options_(std::move(options)),
      lock_(named(path())),
      resume_from_(options_.resume_from_checkpoint) {
  require(options_.save_total_limit >= 0, "save_total_limit must not be negative");
  const auto saved = checkpoints();
  if (resume_from_ && resume_from_->empty()) {
    require<FileNotFoundError>(!saved.empty(), "{}: there is no checkpoint to resume from", path());
    resume_from_ = saved.rbegin()->second;
  }
  if (resume_from_) {
    require<FileNotFoundError>(fs::is_regular_file(*resume_from_),
                               "{}: there is no such checkpoint file", *resume_from_);
    continues_own_run_ = fs::equivalent(fs::canonical(*resume_from_).parent_path(), path());
  }
  if (continues_own_run_ || options_.overwrite_output_dir) return;

  // A log alone is what a run leaves when it stops before its first checkpoint: nothing to lose.
  for (const fs::directory_entry& entry : fs::directory_iterator(path())) {
    const std::string name = entry.path().filename();
    require(!step_of(name) && name != "config.json" && name != "vocab.txt" &&
                !name.starts_with("tokenizer") && !name.ends_with(".safetensors"),
            "{} already holds a model or a run, with {}; choose another folder, or pass "
            "--overwrite_output_dir to replace it for good{}",
            path(), name, saved.empty() ? "" : ", or --resume_from_checkpoint to go on");
  }
}

void RunFolder::begin(int64_t step) {
  superseded_ = checkpoints();
  if (continues_own_run_) superseded_.erase(superseded_.begin(), superseded_.upper_bound(step));
  if (!superseded_.empty() && !options_.overwrite_output_dir) {
    fail(
        "going back to step {} would replace {}; pass --overwrite_output_dir to allow that, or "
        "choose another folder",
        step, superseded_.rbegin()->second);
  }

  std::string kept;
  if (continues_own_run_) {
    std::ifstream log(path() / kLog);
    for (std::string line; std::getline(log, line);) {
      // A kill can leave half a line at the end.
      const io::Json entry = io::Json::parse(line, nullptr, /*allow_exceptions=*/false);
      if (entry.contains("step") && entry["step"] <= step) kept += line + '\n';
    }
  }
  io::write_file(path() / kLog, kept);
}

void RunFolder::log(int64_t step, const Metrics& figures) const {
  io::Json entry = {{"step", step}};
  entry.update(figures);
  std::ofstream log(path() / kLog, std::ios::app);
  log << entry.dump() << std::endl;
  require<IoError>(log.good(), "{}: cannot write: {}", path() / kLog, std::strerror(errno));
}

fs::path RunFolder::checkpoint_path(int64_t step) const {
  return path() / fmt::format("checkpoint-{}.h5", step);
}

void RunFolder::prune(int64_t step) {
  for (const auto& [old_step, file] : std::exchange(superseded_, {})) {
    if (old_step != step) fs::remove(file);
  }
  if (options_.save_total_limit == 0) return;
  auto saved = checkpoints();
  for (; std::ssize(saved) > options_.save_total_limit; saved.erase(saved.begin())) {
    fs::remove(saved.begin()->second);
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
