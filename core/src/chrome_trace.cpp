// A timeline in the Trace Event Format. A device is a process, and its threads are tracks.

#include <nlohmann/json.hpp>

#include "microseconds.h"
#include "tapegrad/core/profile.h"

namespace tapegrad {
namespace {

using Json = nlohmann::json;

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

  void add(Json event) {
    event["pid"] = 1;
    events_ += events_.empty() ? "\n" : ",\n";
    events_ += event.dump(-1, ' ', false, Json::error_handler_t::replace);
  }

  Json slice(const Timeline::Span& span, std::string_view category) const {
    return {{"ph", "X"},          {"name", span.name},
            {"cat", category},    {"ts", time_of(span.start)},
            {"tid", span.thread}, {"dur", microseconds(span.start, span.end)}};
  }

  void add_op(const Timeline::OpEvent& op) {
    const OpRun& run = op.run;
    const std::string pass(to_string(run.origin.pass));
    const bool plain = run.origin.pass == Pass::kForward || run.origin.pass == Pass::kUpdate;
    Json event =
        slice({plain ? run.name : run.name + ' ' + pass, op.thread, run.start, run.end}, pass);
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
};

}  // namespace

std::string to_chrome_trace(const Timeline& timeline) { return TraceWriter(timeline).write(); }

}  // namespace tapegrad
