// HDF5 does not recover from a failed write: the file cannot be closed, and the process crashes at
// exit. So it never touches the disk. It lays the file out in memory, with room set aside for the
// datasets but nothing written to them, and we write that image and the tensors ourselves.

#include <deque>
#include <future>
#include <set>

#include "tapegrad/core/threads.h"
#include "tapegrad/io/checkpoint_file.h"
#include "tapegrad/io/digest.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/output_guard.h"
#include "tapegrad/io/text.h"
#include "tensors/checkpoint_seal.h"
#include "tensors/hdf5_handle.h"
#include "tensors/stored_bytes.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;
using hdf5::check;
using hdf5::Handle;

struct Dataset {
  /// None for a text.
  std::optional<DType> dtype;
  Shape shape;
  std::string_view bytes;
};

/// What goes into the file. Each group sorts before its members.
struct Tree {
  std::set<std::string> groups;
  std::map<std::string, Dataset> datasets;
};

/// The file is `image`, extended with zeros to `size`, with `data` laid over it by offset.
struct Layout {
  std::string image;
  std::map<int64_t, std::string_view> data;
  int64_t size = 0;
};

/// Whether HDF5 would give the name back as it is. It drops empty parts, and parts that are ".".
bool is_storable(const std::string& name) {
  const std::string enclosed = '/' + name + '/';
  return is_valid_utf8(name) && name.find('\0') == std::string::npos &&
         enclosed.find("//") == std::string::npos && enclosed.find("/./") == std::string::npos;
}

Tree tree_of(const CheckpointFile& checkpoint, const fs::path& path) {
  Tree tree;
  const auto add = [&](const std::string& name, const Dataset& dataset) {
    require(is_storable(name), "{}: \"{}\" is not a name like model/layer.weight", path, name);
    require(tree.datasets.emplace(name, dataset).second, "{}: \"{}\" names a tensor and a text",
            path, name);
    for (size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1)) {
      tree.groups.insert(name.substr(0, end));
    }
  };
  for (const auto& [name, tensor] : checkpoint.tensors) {
    add(name, {tensor.dtype(), tensor.shape(), bytes_to_store(tensor, name, path)});
  }
  for (const auto& [name, text] : checkpoint.texts) add(name, {{}, {std::ssize(text)}, text});
  for (const std::string& group : tree.groups) {
    require(!tree.datasets.contains(group), "{}: \"{}\" names a value and a group", path, group);
  }
  return tree;
}

/// Room for all of HDF5's own records. The image reaches to the last of them, so it stays small if
/// they precede the data. Too low a figure costs memory, not correctness.
hsize_t metadata_bytes(const Tree& tree) {
  hsize_t bytes = 4096;
  for (const std::string& name : tree.groups) bytes += 512 + 4 * name.size();
  for (const auto& [name, dataset] : tree.datasets) bytes += 768 + 4 * name.size();
  return bytes;
}

/// Callbacks that make HDF5's memory driver keep its file in `image`, and leave it there.
H5FD_file_image_callbacks_t keep_in(std::string& image) {
  constexpr auto kResize = [](void*, size_t size, H5FD_file_image_op_t, void* kept) -> void* {
    try {
      static_cast<std::string*>(kept)->resize(size);
      return static_cast<std::string*>(kept)->data();
    } catch (const std::exception&) {
      return nullptr;
    }
  };
  return {.image_realloc = kResize,
          .image_free = [](void*, H5FD_file_image_op_t, void*) { return 0; },
          .udata_copy = [](void* kept) { return kept; },
          .udata_free = [](void*) { return 0; },
          .udata = &image};
}

/// Creation properties that leave out the time, which would make equal content differ.
Handle timeless(hid_t property_class) {
  Handle properties(H5Pcreate(property_class));
  check(H5Pset_obj_track_times(properties, false));
  return properties;
}

Handle create_in_memory(std::string& image, hsize_t metadata_block) {
  const Handle creation = timeless(H5P_FILE_CREATE);
  check(H5Pset_userblock(creation, kSealBytes));

  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5FD_file_image_callbacks_t callbacks = keep_in(image);
  check(H5Pset_fapl_core(access, /*increment=*/512, /*backing_store=*/false));
  check(H5Pset_file_image_callbacks(access, &callbacks));
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
  check(H5Pset_meta_block_size(access, metadata_block));
  check(H5Pset_small_data_block_size(access, 0));

  // HDF5 tells files in memory apart by name, and first looks for that name on disk, where nothing
  // can lie below /dev/null.
  const std::string name = fmt::format("/dev/null/{}", static_cast<const void*>(&image));
  return Handle(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, creation, access));
}

void reserve_tree(hid_t file, const Tree& tree, Layout& layout) {
  const Handle link(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_char_encoding(link, H5T_CSET_UTF8));

  const Handle group_creation = timeless(H5P_GROUP_CREATE);
  for (const std::string& name : tree.groups) {
    Handle(H5Gcreate2(file, name.c_str(), link, group_creation, H5P_DEFAULT)).close();
  }

  const Handle creation = timeless(H5P_DATASET_CREATE);
  check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  for (const auto& [name, dataset] : tree.datasets) {
    const std::vector<hsize_t> sizes(dataset.shape.begin(), dataset.shape.end());
    const Handle space(H5Screate_simple(dataset.shape.rank(), sizes.data(), nullptr));
    const Handle type = dataset.dtype ? hdf5::type_of(*dataset.dtype) : hdf5::text_type();
    const Handle created(H5Dcreate2(file, name.c_str(), type, space, link, creation, H5P_DEFAULT));
    if (dataset.bytes.empty()) continue;
    layout.data.emplace(check(static_cast<int64_t>(H5Dget_offset(created))), dataset.bytes);
  }
}

Layout lay_out(const Tree& tree, const fs::path& path) try {
  const auto lock = hdf5::lock_library();
  Layout layout;
  Handle file = create_in_memory(layout.image, metadata_bytes(tree));
  reserve_tree(file, tree, layout);
  hsize_t size = 0;
  check(H5Fget_filesize(file, &size));
  file.close();
  layout.size = std::max(static_cast<int64_t>(size), std::ssize(layout.image));
  return layout;
} catch (const hdf5::Failure& failure) {
  fail<IoError>("{}: cannot write: {}", path, failure.what());
}

/// All that follows the seal, in order. `between` keeps the parts that are not datasets.
std::vector<std::string_view> pieces_of(const Layout& layout, std::deque<std::string>& between) {
  std::vector<std::string_view> pieces;
  int64_t size = kSealBytes;
  const auto add_image_up_to = [&](int64_t end) {
    std::string& bytes = between.emplace_back(end - size, '\0');
    if (size < std::ssize(layout.image)) layout.image.copy(bytes.data(), bytes.size(), size);
    pieces.emplace_back(bytes);
  };
  for (const auto& [offset, bytes] : layout.data) {
    add_image_up_to(offset);
    pieces.push_back(bytes);
    size = offset + std::ssize(bytes);
  }
  add_image_up_to(std::max(layout.size, size));
  return pieces;
}

}  // namespace

void write_checkpoint_file(const fs::path& path, const CheckpointFile& checkpoint) {
  require(!is_model_file(path.filename()),
          "{} is the name of a model's file; a checkpoint needs another, such as run.h5", path);
  require_outside_hub_cache(path);
  const Layout layout = lay_out(tree_of(checkpoint, path), path);

  std::deque<std::string> between;
  const std::vector<std::string_view> pieces = pieces_of(layout, between);

  // The digest takes about as long as the writing, so the two run side by side.
  AtomicFile file(path);
  auto digest = std::async(num_threads() > 1 ? std::launch::async : std::launch::deferred, [&] {
    Digest sha256(Digest::Algorithm::kSha256);
    for (const std::string_view piece : pieces) sha256.add(piece);
    return sha256.finish();
  });
  file.write(make_seal("pending"));
  for (const std::string_view piece : pieces) file.write(piece);
  file.sync();
  file.overwrite(0, make_seal(digest.get()));
  file.commit();
}

}  // namespace tapegrad::io
