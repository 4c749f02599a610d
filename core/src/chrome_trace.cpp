// A timeline in the Trace Event Format. A device is a process, and its threads or streams are
// tracks.

#include <nlohmann/json.hpp>

#include "microseconds.h"
#include "tapegrad/core/profile.h"

namespace tapegrad {
namespace {

using Json = nlohmann::json;

constexpr int kCpu = 1;  // The GPUs follow.

class TraceWriter {
 public:
  explicit TraceWriter(const Timeline& timeline) : timeline_(timeline) {}

  std::string write() {
    add({{"ph", "M"}, {"name", "process_name"}, {"args", {{"name", "cpu"}}}});
    for (const auto& [thread, name] : timeline_.thread_names) {
      add({{"ph", "M"}, {"name", "thread_name"}, {"tid", thread}, {"args", {{"name", name}}}});
    }
    for (const Timeline::Span& step : timeline_.steps) add(slice(step, "step"));
    for (const Timeline::Span& work : timeline_.work) add(slice(work, "work"));
    for (const Timeline::OpEvent& op : timeline_.ops) add_op(op);
    for (const Timeline::GpuEvent& event : timeline_.gpu) add_gpu_work(event);
    for (const Transfer& transfer : timeline_.transfers) add_transfer(transfer);
    for (const auto& [moment, bytes] : timeline_.memory) {
      add({{"ph", "C"},
           {"name", "memory"},
           {"ts", time_of(moment)},
           {"args", {{"live bytes", bytes}}}});
    }
    return "{\"traceEvents\": [" + events_ + "\n]}\n";
  }

 private:
  double time_of(Moment moment) const { return microseconds(timeline_.start, moment); }

  static Json describe(const std::vector<Timeline::Use>& uses) {
    Json list = Json::array();
    for (const Timeline::Use& use : uses) list.push_back(use.name + ' ' + to_string(use.shape));
    return list;
  }

  void add(Json event, int process = kCpu) {
    event["pid"] = process;
    events_ += events_.empty() ? "\n" : ",\n";
    events_ += event.dump(-1, ' ', false, Json::error_handler_t::replace);
  }

  Json slice(const Timeline::Span& span, std::string_view category) const {
    return {{"ph", "X"},          {"name", span.name},
            {"cat", category},    {"ts", time_of(span.start)},
            {"tid", span.thread}, {"dur", microseconds(span.start, span.end)}};
  }

  static std::string title_of(const OpRun& run) {
    const bool plain = run.origin.pass == Pass::kForward || run.origin.pass == Pass::kUpdate;
    return plain ? run.name : run.name + ' ' + std::string(to_string(run.origin.pass));
  }

  void add_op(const Timeline::OpEvent& op) {
    const OpRun& run = op.run;
    Json event = slice({title_of(run), op.thread, run.start, run.end}, to_string(run.origin.pass));
    event["args"] = {{"module", run.origin.module},
                     {"inputs", describe(op.inputs)},
                     {"outputs", describe(op.outputs)},
                     {"flops", run.flops}};
    add(std::move(event));

    for (const Timeline::Use& input : op.inputs) {
      if (!input.producer) continue;
      ++arrows_;
      add_arrow_end("s", input.name, timeline_.ops[*input.producer]);
      add_arrow_end("f", input.name, op);
    }
  }

  void add_gpu_work(const Timeline::GpuEvent& event) {
    const GpuWork& work = event.work;
    const int process = kCpu + 1 + work.gpu.index();
    // No thread has such an id: Linux stops at 2^22.
    const auto [entry, is_new] =
        streams_.try_emplace({process, work.stream}, (1 << 23) + static_cast<int>(streams_.size()));
    const int track = entry->second;
    if (is_new) {
      add({{"ph", "M"}, {"name", "process_name"}, {"args", {{"name", to_string(work.gpu)}}}},
          process);
      add({{"ph", "M"}, {"name", "thread_name"}, {"tid", track}, {"args", {{"name", work.stream}}}},
          process);
    }

    const OpRun* run = event.op ? &timeline_.ops[*event.op].run : nullptr;
    const std::string op = run != nullptr ? title_of(*run) : "outside any op";
    const bool is_copy = !work.copy.empty();
    Json span = slice({is_copy ? std::string(work.copy) : op, track, work.start, work.end},
                      is_copy ? "copy" : "kernel");
    span["args"] = {{"op", op}, {"module", run != nullptr ? run->origin.module : ""}};
    if (is_copy) span["args"]["bytes"] = work.bytes;
    add(std::move(span), process);
  }

  /// Transfers overlap each other and the ops, as only asynchronous events may.
  void add_transfer(const Transfer& transfer) {
    ++transfers_;
    for (const auto& [phase, moment] : {std::pair("b", transfer.start), {"e", transfer.end}}) {
      add({{"ph", phase},
           {"cat", "communication"},
           {"name", transfer.kind},
           {"id", transfers_},
           {"ts", time_of(moment)},
           {"args", {{"bytes", transfer.bytes}}}});
    }
  }

  /// An arrow's ends belong to the slices that enclose them.
  void add_arrow_end(const char* phase, const std::string& tensor, const Timeline::OpEvent& op) {
    add({{"ph", phase},
         {"bp", "e"},
         {"cat", "data"},
         {"name", tensor},
         {"id", arrows_},
         {"tid", op.thread},
         {"ts", time_of(op.run.start + (op.run.end - op.run.start) / 2)}});
  }

  const Timeline& timeline_;
  std::string events_;
  int64_t arrows_ = 0;
  int64_t transfers_ = 0;
  std::map<std::pair<int, std::string_view>, int> streams_;
};

}  // namespace

std::string to_chrome_trace(const Timeline& timeline) { return TraceWriter(timeline).write(); }

}  // namespace tapegrad
