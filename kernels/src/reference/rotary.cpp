#include <complex>

#include "reference/arrays.h"
#include "reference/reference_backend.h"

namespace tapegrad::kernels {

void ReferenceBackend::rotate(Rotation rotation, const Tensor& x, const Tensor& angles,
                              const Tensor& out) const {
  const int64_t half = x.size(2) / 2;
  const reference::Array turns = reference::read(angles);
  for (int64_t token = 0; token < x.size(0); ++token) {
    reference::Array heads = reference::read(x.select(0, token));
    for (int64_t head = 0; head < heads.rows(); ++head) {
      for (int64_t i = 0; i < half; ++i) {
        const std::complex turn(turns(token, i), turns(token, half + i));
        const std::complex turned = std::complex(heads(head, i), heads(head, half + i)) *
                                    (rotation == Rotation::kForward ? turn : std::conj(turn));
        heads(head, i) = turned.real();
        heads(head, half + i) = turned.imag();
      }
    }
    reference::write(heads, out.select(0, token));
  }
}

}  // namespace tapegrad::kernels
