#pragma once

#include "tapegrad/core/tensor.h"
#include "tapegrad/io/files.h"

namespace tapegrad::io {

/// Writes a float32 matrix in NumPy's format, some rows at a time. The file appears on `commit`.
class NpyWriter {
 public:
  NpyWriter(const std::filesystem::path& path, int64_t columns);

  void append(const Tensor& rows);
  int64_t rows() const { return rows_; }
  void commit();

 private:
  std::string header() const;

  std::filesystem::path path_;
  AtomicFile file_;
  int64_t columns_;
  int64_t rows_ = 0;
};

}  // namespace tapegrad::io
