#include "tapegrad/core/memory_log.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <thread>

#include "observer.h"
#include "printable.h"
#include "tapegrad/core/arena.h"
#include "tapegrad/core/require.h"

namespace tapegrad {

class MemoryLog::Writer final : public Observer {
 public:
  explicit Writer(const std::filesystem::path& path) : path_(path) {
    std::error_code shows_on_opening;
    create_directories(path.parent_path(), shows_on_opening);
    file_.rdbuf()->pubsetbuf(nullptr, 0);  // A forked child would flush the stream's buffer too.
    file_.open(path);
    file_ << "event\toffset\tbytes\top\tpass\tmodule\n";
    require_written();
    attach(*this);
  }

  ~Writer() override { end(); }

  void end() {
    detach(*this);
    if (!file_.is_open() || getpid() != process_) return;
    const MemoryStats stats = memory_stats();
    file_ << lines_
          << fmt::format("peak live bytes\t\t{}\t\t\t\narena size\t\t{}\t\t\t\n",
                         stats.peak_live_bytes, stats.arena_bytes);
    file_.close();
  }

  void require_written() const {
    require<IoError>(file_.good(), "{}: cannot write: {}", path_, std::strerror(errno));
  }

  void on_allocate(const Storage& storage) override {
    write("allocate", storage, 0, storage.bytes(), running_op());
  }

  void on_release(const Storage& storage) override {
    // Between ops, a block goes because the one before was its last reader.
    write("release", storage, 0, storage.bytes(),
          running_op() != nullptr ? running_op() : &last_ops_[std::this_thread::get_id()]);
  }

  void on_op(const OpRun& run, std::span<const Tensor> inputs,
             std::span<const Tensor> outputs) override {
    last_ops_[std::this_thread::get_id()] = run;
    for (const Tensor& x : outputs) {
      if (!x.defined() || std::ranges::count(inputs, x.storage(), &Tensor::storage) == 0) continue;
      write("alias", *x.storage(), x.offset() * size_of(x.dtype()), x.extent(), &run);
    }
  }

 private:
  void write(std::string_view event, const Storage& storage, int64_t within, int64_t bytes,
             const OpRun* op) {
    std::string offset = storage.home() == Storage::Home::kHeap ? "heap" : "file";
    if (storage.home() == Storage::Home::kGpu) offset = to_string(storage.device());
    if (storage.home() == Storage::Home::kArena) {
      offset = fmt::to_string(Arena::host().offset_of(storage.data()) + within);
    }
    const Origin& origin = op != nullptr ? op->origin : OriginScope::current();
    lines_ += fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", event, offset, bytes,
                          op != nullptr ? printable(op->name) : "", to_string(origin.pass),
                          printable(origin.module));
    if (lines_.size() > kBufferBytes) file_ << std::exchange(lines_, {});
  }

  static constexpr size_t kBufferBytes = 65536;

  std::filesystem::path path_;
  pid_t process_ = getpid();
  std::ofstream file_;
  std::string lines_;
  std::map<std::thread::id, OpRun> last_ops_;
};

MemoryLog::MemoryLog(const std::filesystem::path& path) : writer_(std::make_unique<Writer>(path)) {}

MemoryLog::~MemoryLog() = default;

void MemoryLog::close() {
  writer_->end();
  writer_->require_written();
}

}  // namespace tapegrad
