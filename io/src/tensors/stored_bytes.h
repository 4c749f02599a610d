#pragma once

#include <algorithm>
#include <bit>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "file.h"
#include "tapegrad/core/require.h"
#include "tapegrad/core/tensor.h"

namespace tapegrad::io {

static_assert(std::endian::native == std::endian::little, "tensor files are little-endian");

/// A file's first bytes, which tell its format.
inline std::string start_of_weights(const File& file) {
  std::string start = file.read(0, std::min<int64_t>(file.size(), 32));
  require(!start.starts_with("version https://git-lfs"),
          "{} is a Git LFS pointer, not the weights; run `git lfs pull` in its repository",
          file.path());
  return start;
}

/// The elements of a tensor that is about to be saved to `file`.
inline std::string_view bytes_to_store(const Tensor& tensor, std::string_view name,
                                       const std::filesystem::path& file) {
  require(tensor.defined() && tensor.is_contiguous(), "{}: cannot save \"{}\": it is {}", file,
          name, tensor.defined() ? "not contiguous" : "undefined");
  require(!is_narrow(tensor.dtype()), "{}: cannot save \"{}\": it is {}; convert it to float32",
          file, name, tensor.dtype());
  return {reinterpret_cast<const char*>(tensor.bytes()), static_cast<size_t>(tensor.nbytes())};
}

inline std::span<std::byte> bytes_to_fill(const Tensor& tensor) {
  return {tensor.mutable_bytes(), static_cast<size_t>(tensor.nbytes())};
}

/// The size of a tensor whose shape comes from a file, or nothing if the shape is absurd.
inline std::optional<int64_t> stored_size(const Shape& shape, int64_t element_bytes) {
  constexpr int64_t kMaxBytes = int64_t{1} << 56;
  int64_t span = element_bytes;
  for (const int64_t size : shape) {
    if (size < 0 || size > kMaxBytes / span) return std::nullopt;
    span *= std::max<int64_t>(size, 1);
  }
  return shape.numel() * element_bytes;
}

/// Reading a bool that is neither 0 nor 1 is undefined behaviour, so none may come out of a file.
inline void require_valid_bools(const Tensor& tensor, std::string_view name,
                                const std::filesystem::path& file) {
  if (tensor.dtype() != DType::kBool) return;
  require(std::all_of(tensor.bytes(), tensor.bytes() + tensor.nbytes(),
                      [](std::byte value) { return value <= std::byte{1}; }),
          "{}: the bool tensor \"{}\" holds values other than 0 and 1", file, name);
}

}  // namespace tapegrad::io
