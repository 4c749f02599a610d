#include "cpu/runs.h"

#include "tapegrad/core/strided_rows.h"
#include "tapegrad/core/threads.h"

namespace tapegrad::kernels {
namespace {

constexpr int64_t kLongestRun = 1024;
constexpr int kOut = Run::kMaxInputs;

template <class From, class To>
void convert(const From* from, int64_t from_step, To* to, int64_t to_step, int64_t length) {
  if (from_step == 0 && to_step == 1) {
    std::fill_n(to, length, static_cast<To>(*from));
  } else if (from_step == 1 && to_step == 1) {
#pragma omp simd
    for (int64_t i = 0; i < length; ++i) to[i] = static_cast<To>(from[i]);
  } else {
    for (int64_t i = 0; i < length; ++i) to[i * to_step] = static_cast<To>(from[i * from_step]);
  }
}

}  // namespace

void for_each_run(std::initializer_list<const Tensor*> inputs, const Tensor& out,
                  const std::function<void(const Run&)>& kernel) {
  const int count = static_cast<int>(inputs.size());
  const Tensor* const* in = inputs.begin();
  std::array<Strides, kOut + 1> strides;
  for (int i = 0; i <= kOut; ++i) strides[i] = (i < count ? *in[i] : out).strides();
  const StridedRows<kOut + 1> rows(out.shape(), strides);
  const auto is_plain = [&](const Tensor& x, int i) {
    return x.dtype() == DType::kFloat32 && rows.steps()[i] == 1;
  };
  std::byte* const out_bytes = out.mutable_bytes();

  parallel_for(out.numel(), kGrain, [&](int64_t begin, int64_t end) {
    alignas(64) std::array<std::array<float, kLongestRun>, kOut + 1> buffers;
    const auto visit = [&](const auto& offsets, int64_t length) {
      Run run{.out = buffers[kOut].data(), .length = length};
      for (int i = 0; i < count; ++i) {
        run.in[i] = is_plain(*in[i], i) ? in[i]->data<float>() + offsets[i] : buffers[i].data();
        if (is_plain(*in[i], i)) continue;
        visit_dtype(in[i]->dtype(), [&]<class T>(T) {
          convert(in[i]->data<T>() + offsets[i], rows.steps()[i], buffers[i].data(), 1, length);
        });
      }
      if (is_plain(out, kOut)) run.out = reinterpret_cast<float*>(out_bytes) + offsets[kOut];
      kernel(run);
      if (is_plain(out, kOut)) return;
      visit_dtype(out.dtype(), [&]<class T>(T) {
        convert(run.out, 1, reinterpret_cast<T*>(out_bytes) + offsets[kOut], rows.steps()[kOut],
                length);
      });
    };
    rows.for_each(begin, end, visit, kLongestRun);
  });
}

}  // namespace tapegrad::kernels
