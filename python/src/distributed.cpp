// The ranks of a job, which tapegrad/distributed.py wraps.

#include "bindings.h"
#include "tapegrad/train/data_parallel.h"

namespace tapegrad::python {

void bind_distributed(py::module_& module) {
  using train::DataParallel;
  using train::Group;
  py::class_<Group>(module, "Group")
      .def(py::init())
      .def_static("world", Group::world, kReleasesGil)
      .def("rank", &Group::rank, kChecksSelf)
      .def("size", &Group::size, kChecksSelf)
      .def("local_rank", &Group::local_rank, kChecksSelf)
      .def("own", &Group::own, kReleasesGil)
      .def("require_same", &Group::require_same, kReleasesGil)
      .def(
          "sum",
          [](const Group& group, const Variable& x) { return Variable(group.sum(x.value())); },
          kReleasesGil)
      .def("gather", py::overload_cast<const std::string&>(&Group::gather, py::const_),
           kReleasesGil);

  module.def("balanced_shares",
             [](const std::vector<int64_t>& costs, int ranks, int64_t max_items) {
               return train::balanced_shares(costs, ranks, max_items);
             });

  py::class_<DataParallel>(module, "DataParallel")
      .def(py::init<std::vector<Variable>, Group>(), kReleasesGil)
      .def("sum_gradients", &DataParallel::sum_gradients, kReleasesGil)
      .def("backward",
           [](DataParallel& replicas, const py::handle& tape, const Variable& loss, double weight) {
             use_tape(tape, [&](Tape& claimed) { replicas.backward(claimed, loss, weight); });
           });
}

}  // namespace tapegrad::python
