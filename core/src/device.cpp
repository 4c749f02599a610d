#include "tapegrad/core/device.h"

#include <dlfcn.h>

#include <atomic>
#include <charconv>
#include <cstdlib>

#include "tapegrad/core/accelerator.h"
#include "tapegrad/core/require.h"
#include "tapegrad/core/shared_library.h"

namespace tapegrad {
namespace {

namespace fs = std::filesystem;

std::atomic<Accelerator*> installed = nullptr;

fs::path module_path() {
  if (const char* chosen = std::getenv("TAPEGRAD_CUDA_MODULE")) return chosen;
  Dl_info library{};
  dladdr(&installed, &library);
  return fs::absolute(library.dli_fname).parent_path() / "libtapegrad_cuda.so";
}

Accelerator& load_module() {
  const fs::path path = module_path();
  require(fs::exists(path),
          "this installation has no CUDA backend ({}); install the wheel tapegrad_cuda, or build "
          "tapegrad where the nvcc of CUDA 12 or later is on the PATH",
          path);
  const SharedLibrary module(path, RTLD_LOCAL, "the CUDA backend cannot be loaded");
  const decltype(&tapegrad_cuda_module_5) entry = module["tapegrad_cuda_module_5"];
  return *entry();
}

Accelerator& accelerator() {
  if (installed == nullptr) installed = &load_module();
  return *installed;
}

}  // namespace

Device Device::cuda(int index) {
  require(index >= 0, "there is no device \"cuda:{}\"", index);
  Device device;
  device.index_ = index;
  return device;
}

Device Device::parse(std::string_view name) {
  // "auto" will prefer a GPU once the CUDA backend has passed its tests on one.
  if (name == "cpu" || name == "auto") return {};
  if (name == "cuda") return cuda();
  constexpr std::string_view kPrefix = "cuda:";
  int index = -1;
  require(name.starts_with(kPrefix) &&
              std::from_chars(name.begin() + kPrefix.size(), name.end(), index).ptr == name.end() &&
              index >= 0,
          "there is no device \"{}\"; use cpu, cuda or cuda:N", name);
  return cuda(index);
}

std::string to_string(Device device) {
  return device.is_cpu() ? "cpu" : fmt::format("cuda:{}", device.index());
}

int cuda_device_count() try { return accelerator().device_count(); } catch (const Error&) {
  return 0;
}

void require_available(Device device) {
  if (!device.is_cpu()) accelerator_of(device);
}

Accelerator& accelerator_of(Device gpu) try {
  const int count = accelerator().device_count();
  require(gpu.index() < count, "the last GPU is cuda:{}", count - 1);
  return accelerator();
} catch (const Error& error) {
  fail("there is no device \"{}\": {}", gpu, error.what());
}

void collect_gpu_work() {
  if (installed != nullptr) installed.load()->report_work();
}

void install_accelerator(Accelerator& accelerator) { installed = &accelerator; }

}  // namespace tapegrad
