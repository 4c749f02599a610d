#include "tapegrad/io/npy.h"

#include "tensors/stored_bytes.h"

namespace tapegrad::io {

NpyWriter::NpyWriter(const std::filesystem::path& path, int64_t columns)
    : path_(path), file_(path), columns_(columns) {
  file_.write(header());
}

void NpyWriter::append(const Tensor& rows) {
  require(rows.dtype() == DType::kFloat32 && rows.rank() == 2 && rows.size(1) == columns_,
          "{}: cannot add {} of {} to rows of {} float32", path_, rows.dtype(), rows.shape(),
          columns_);
  file_.write(bytes_to_store(rows, "rows", path_));
  rows_ += rows.size(0);
}

void NpyWriter::commit() {
  file_.overwrite(0, header());
  file_.commit();
}

/// Always 128 bytes, so that the number of rows can be filled in last.
std::string NpyWriter::header() const {
  using namespace std::string_literals;
  const std::string fields =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {})}}", rows_, columns_);
  return "\x93NUMPY\x01\x00\x76\x00"s + fmt::format("{:117}\n", fields);
}

}  // namespace tapegrad::io
