#include <array>

#include "tapegrad/io/checkpoint_file.h"
#include "tensors/checkpoint_seal.h"
#include "tensors/hdf5_handle.h"
#include "tensors/stored_bytes.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;
using hdf5::check;
using hdf5::Handle;

struct Link {
  std::string name;
  H5L_type_t type;
};

/// Every link in the file. The walk follows hard links only, and enters each group once.
std::vector<Link> links_of(hid_t file) {
  std::vector<Link> links;
  const auto collect = [](hid_t, const char* name, const H5L_info_t* link, void* found) -> herr_t {
    try {
      static_cast<std::vector<Link>*>(found)->push_back({name, link->type});
      return 0;
    } catch (const std::exception&) {
      return -1;
    }
  };
  check(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, collect, &links));
  return links;
}

/// Accepts only what the writer makes, since HDF5's other features can read other files, run
/// plugins, or conjure a terabyte out of a small file.
class Reader {
 public:
  explicit Reader(const File& file) : path_(file.path()), unclaimed_bytes_(file.size()) {}

  CheckpointFile read() && {
    const Handle access(H5Pcreate(H5P_FILE_ACCESS));
    // A checkpoint never changes in place, and some file systems have no locks.
    check(H5Pset_file_locking(access, false, true));
    const Handle file(H5Fopen(path_.c_str(), H5F_ACC_RDONLY, access));

    for (const Link& link : links_of(file)) {
      refuse_unless(link.type == H5L_TYPE_HARD, link.name, "is a link");
      const Handle object(H5Oopen(file, link.name.c_str(), H5P_DEFAULT));
      if (H5Iget_type(object) != H5I_GROUP) read_dataset(object, link.name);
    }
    return std::move(checkpoint_);
  }

 private:
  void refuse_unless(bool condition, std::string_view name, std::string_view fault) const {
    require(condition, "{}: \"{}\" {}, which the checkpoint format does not allow", path_, name,
            fault);
  }

  void read_dataset(hid_t dataset, const std::string& name) {
    // Filters need the chunked layout, so this rules them out too.
    const Handle creation(H5Dget_create_plist(dataset));
    refuse_unless(H5Pget_layout(creation) == H5D_CONTIGUOUS, name, "is not stored in one piece");
    refuse_unless(H5Pget_external_count(creation) == 0, name, "is stored in another file");

    const Handle type(H5Dget_type(dataset));
    const Shape shape = shape_of(dataset, name);
    const auto read_into = [&](void* destination) {
      check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, destination));
    };

    if (shape.rank() == 1 && check(H5Tequal(type, hdf5::text_type())) > 0) {
      claim(dataset, stored_size(shape, 1), name);
      read_into(checkpoint_.texts[name].assign(shape[0], '\0').data());
      return;
    }
    const DType dtype = dtype_of(type, name);
    claim(dataset, stored_size(shape, size_of(dtype)), name);
    const Tensor tensor = Tensor::empty(shape, {.dtype = dtype});
    read_into(tensor.mutable_bytes());
    require_valid_bools(tensor, name, path_);
    checkpoint_.tensors.emplace(name, tensor);
  }

  Shape shape_of(hid_t dataset, std::string_view name) const {
    const Handle space(H5Dget_space(dataset));
    std::array<hsize_t, H5S_MAX_RANK> sizes{};
    const int rank = check(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
    refuse_unless(rank <= Shape::kMaxRank, name, "has too many axes");
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) shape.push_back(static_cast<int64_t>(sizes[axis]));
    return shape;
  }

  DType dtype_of(hid_t type, std::string_view name) const {
    constexpr std::array kDTypes{DType::kFloat32, DType::kFloat64, DType::kInt64, DType::kInt32,
                                 DType::kBool};
    const auto* dtype = std::find_if(kDTypes.begin(), kDTypes.end(), [&](DType candidate) {
      return check(H5Tequal(type, hdf5::type_of(candidate))) > 0;
    });
    refuse_unless(dtype != kDTypes.end(), name, "has an unknown element type");
    return *dtype;
  }

  /// Keeps all that is allocated within the size of the file.
  void claim(hid_t dataset, std::optional<int64_t> bytes, std::string_view name) {
    refuse_unless(bytes && *bytes <= unclaimed_bytes_ &&
                      static_cast<hsize_t>(*bytes) == H5Dget_storage_size(dataset),
                  name, "has a shape that its data does not fill");
    unclaimed_bytes_ -= *bytes;
  }

  const fs::path& path_;
  int64_t unclaimed_bytes_;
  CheckpointFile checkpoint_;
};

}  // namespace

CheckpointFile read_checkpoint_file(const fs::path& path) try {
  const File file(path);
  verify_seal(file);
  const auto lock = hdf5::lock_library();
  return Reader(file).read();
} catch (const hdf5::Failure& failure) {
  fail("{}: cannot read the checkpoint: {}", path, failure.what());
}

}  // namespace tapegrad::io
