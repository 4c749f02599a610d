// The profiler and the memory log, which tapegrad/profiling.py wraps.

#include "bindings.h"
#include "tapegrad/core/memory.h"
#include "tapegrad/core/memory_log.h"
#include "tapegrad/core/profile.h"

namespace tapegrad::python {
namespace {

GroupBy grouping(bool by_op) { return by_op ? GroupBy::kOp : GroupBy::kModule; }

void bind_profile(py::module_& module) {
  py::class_<ProfileRow>(module, "ProfileRow", "The calls of one op in one pass.")
      .def_readonly("module", &ProfileRow::module)
      .def_readonly("op", &ProfileRow::op)
      .def_property_readonly(
          "phase", [](const ProfileRow& row) { return to_string(row.pass); },
          "The pass: forward, recompute, backward or update.")
      .def_readonly("calls", &ProfileRow::calls)
      .def_readonly("microseconds", &ProfileRow::microseconds)
      .def_readonly("percent", &ProfileRow::percent)
      .def_readonly("flops", &ProfileRow::flops)
      .def_readonly("output_shape", &ProfileRow::output_shape)
      .def_readonly("inputs", &ProfileRow::inputs)
      .def_readonly("outputs", &ProfileRow::outputs);

  py::class_<Profile>(module, "Profile")
      .def(py::init())
      .def("stop", [](Profile& profile) { profile.stop(); })
      .def("rows",
           [](Profile& profile, bool by_op) { return to_rows(profile.stop(), grouping(by_op)); })
      .def("table",
           [](Profile& profile, bool by_op, std::optional<size_t> max_rows) {
             return to_table(profile.stop(), grouping(by_op), max_rows.value_or(SIZE_MAX));
           })
      .def("chrome_trace", [](Profile& profile) { return to_chrome_trace(profile.stop()); });

  module.def("is_observed", is_observed);
  module.def("observation_count", observation_count);
  module.def("call_in_module", [](const std::string& name, const py::function& function) {
    const OriginScope origin(name);
    return function();
  });
  module.def("name_tensor",
             [](const Variable& x, const std::string& name) { name_tensor(x.value(), name); });
}

void bind_memory(py::module_& module) {
  py::class_<MemoryStats>(module, "MemoryStats", "What memory_stats returns.")
      .def_readonly("live_bytes", &MemoryStats::live_bytes)
      .def_readonly("peak_live_bytes", &MemoryStats::peak_live_bytes)
      .def_readonly("arena_bytes", &MemoryStats::arena_bytes,
                    "The most held of the system's memory.")
      .def("__repr__", [](const MemoryStats& stats) {
        return py::str("MemoryStats(live_bytes={}, peak_live_bytes={}, arena_bytes={})")
            .format(stats.live_bytes, stats.peak_live_bytes, stats.arena_bytes);
      });
  module.def("memory_stats", memory_stats,
             "The memory of tensors from 4 KiB up, since the process began.");

  py::class_<MemoryLog>(module, "MemoryLog")
      .def(py::init<const std::filesystem::path&>())
      .def("close", &MemoryLog::close, kChecksSelf);
}

}  // namespace

void bind_profiling(py::module_& module) {
  bind_profile(module);
  bind_memory(module);
}

}  // namespace tapegrad::python
