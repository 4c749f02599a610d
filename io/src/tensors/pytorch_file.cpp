// Both formats hold a pickle in which each tensor is a view of a storage, and apart from it the
// storages' bytes, by key.

#include "tensors/pytorch_file.h"

#include <array>
#include <utility>

#include "archive.h"
#include "tensors/pickle.h"
#include "tensors/stored_bytes.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;
using PickledKind = PickledObject::Kind;

constexpr std::string_view kRebuildTensor = "torch._utils._rebuild_tensor_v2";
constexpr std::string_view kRebuildParameter = "torch._utils._rebuild_parameter";
constexpr std::string_view kLegacyMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr int64_t kLegacyVersion = 1001;

std::optional<DType> storage_dtype(std::string_view global) {
  constexpr auto kStorages = std::to_array<std::pair<std::string_view, DType>>({
      {"torch.DoubleStorage", DType::kFloat64},
      {"torch.FloatStorage", DType::kFloat32},
      {"torch.HalfStorage", DType::kFloat16},
      {"torch.BFloat16Storage", DType::kBFloat16},
      {"torch.LongStorage", DType::kInt64},
      {"torch.IntStorage", DType::kInt32},
      {"torch.BoolStorage", DType::kBool},
  });
  for (const auto& [name, dtype] : kStorages) {
    if (global == name) return dtype;
  }
  return std::nullopt;
}

bool is_allowed_global(std::string_view name) {
  return name == kRebuildTensor || name == kRebuildParameter || storage_dtype(name);
}

/// The tensors of a state dict, on storages that are yet to be filled.
class StateDict {
 public:
  StateDict(const PickledObject& root, const File& file) : path_(file.path()), room_(file.size()) {
    require(root.kind == PickledKind::kDict, "{} holds something other than a state dict", path_);
    for (size_t i = 0; i < root.items.size(); i += 2) {
      require(
          root.items[i]->kind == PickledKind::kText && root.items[i]->text.size() <= kLongestName,
          "{}: a key of the state dict is not a name", path_);
      name_ = root.items[i]->text;
      tensors[name_] = tensor_of(*root.items[i + 1]);
    }
  }

  NamedTensors tensors;
  /// Vectors, by key.
  NamedTensors storages;

 private:
  static constexpr size_t kLongestName = 1024;

  Tensor tensor_of(const PickledObject& value) {
    check(value.kind == PickledKind::kCall);
    const PickledObject* call = &value;
    if (call->items[0]->text == kRebuildParameter)
      call = &item(*call->items[1], 0, PickledKind::kCall);
    check(call->items[0]->text == kRebuildTensor);
    // The storage, offset, sizes, strides, requires_grad, hooks, and flags such as a lazy negation.
    const PickledObject& arguments = *call->items[1];
    check(arguments.items.size() <= 6 || item(arguments, 6, PickledKind::kDict).items.empty());
    const Tensor storage = storage_of(*item(arguments, 0, PickledKind::kPersistent).items[0]);
    const int64_t offset = item(arguments, 1, PickledKind::kInteger).integer;
    const Shape shape = sizes_of(item(arguments, 2, PickledKind::kSequence));
    const Strides strides = sizes_of(item(arguments, 3, PickledKind::kSequence));

    try {
      require(offset >= 0 && stored_size(shape, 1).value_or(INT64_MAX) <= storage.numel(),
              "{} elements cannot hold {}", storage.numel(), shape);
      return storage.as_strided(shape, strides, offset);
    } catch (const Error& error) {
      fail("{}: {:?} does not fit its storage: {}", path_, name_, error.what());
    }
  }

  /// From ("storage", type, key, device, elements), which the legacy format follows with a None.
  Tensor storage_of(const PickledObject& id) {
    check(item(id, 0, PickledKind::kText).text == "storage" &&
          (id.items.size() <= 5 || id.items[5]->kind == PickledKind::kOther));
    const std::optional<DType> dtype = storage_dtype(item(id, 1, PickledKind::kGlobal).text);
    if (!dtype) refuse();
    const std::string& key = item(id, 2, PickledKind::kText).text;
    const Shape shape{item(id, 4, PickledKind::kInteger).integer};
    check(key.size() <= kLongestName);

    Tensor& storage = storages[key];
    if (!storage.defined()) {
      const int64_t bytes = stored_size(shape, size_of(*dtype)).value_or(INT64_MAX);
      require(bytes <= room_, "{} is cut short: it is too small to hold {:?}", path_, name_);
      room_ -= bytes;
      storage = Tensor::empty(shape, {.dtype = *dtype});
    }
    check(storage.dtype() == *dtype && storage.shape() == shape);
    return storage;
  }

  Shape sizes_of(const PickledObject& tuple) const {
    check(tuple.items.size() <= Shape::kMaxRank);
    Shape sizes;
    for (size_t i = 0; i < tuple.items.size(); ++i)
      sizes.push_back(item(tuple, i, PickledKind::kInteger).integer);
    return sizes;
  }

  const PickledObject& item(const PickledObject& tuple, size_t index, PickledKind kind) const {
    check(index < tuple.items.size() && tuple.items[index]->kind == kind);
    return *tuple.items[index];
  }
  void check(bool condition) const {
    if (!condition) refuse();
  }
  [[noreturn]] void refuse() const { fail("{}: {:?} is not a plain tensor", path_, name_); }

  fs::path path_;
  int64_t room_;
  std::string name_;
};

/// Everything is in one folder, whose name is arbitrary.
StateDict read_zip_format(const File& file) {
  const Archive archive(file, file.path());
  const std::vector<std::string> members = archive.members();
  const std::string folder = members.empty() ? "" : members[0].substr(0, members[0].find('/') + 1);
  const auto has = [&](const char* name) { return std::ranges::count(members, folder + name) > 0; };
  const auto content_of = [&](const char* name) {
    std::string content;
    archive.read(folder + name, [&](std::string_view block) {
      require(std::ssize(content += block) <= file.size(), "{}: {} is too large", file.path(),
              name);
    });
    return content;
  };
  require(!has("constants.pkl"), "{} is a TorchScript program, not a state dict", file.path());
  require(!has("byteorder") || content_of("byteorder") == "little",
          "{} was saved on a big-endian machine, which is not supported", file.path());

  const std::string pickle = content_of("data.pkl");
  StateDict state(Unpickler(pickle, file.path(), is_allowed_global).next(), file);
  for (const auto& entry : state.storages) {
    std::span<std::byte> rest = bytes_to_fill(entry.second);
    const auto require_size = [&](bool is_right) {
      require(is_right, "{}: the storage {:?} does not have the {} bytes that the pickle gives it",
              file.path(), entry.first, entry.second.nbytes());
    };
    archive.read(folder + "data/" + entry.first, [&](std::string_view block) {
      require_size(block.size() <= rest.size());
      block.copy(reinterpret_cast<char*>(rest.data()), block.size());
      rest = rest.subspan(block.size());
    });
    require_size(rest.empty());
  }
  return state;
}

/// Five pickles, of which the last lists the storages. Each then follows, after its length.
StateDict read_legacy_format(const File& file) {
  const int64_t size = file.size();
  const std::shared_ptr<std::byte> mapping = file.map(size);
  const auto* const start = reinterpret_cast<const char*>(mapping.get());
  Unpickler input(std::string_view(start, size), file.path(), is_allowed_global);
  require(input.next().text == kLegacyMagic && input.next().integer == kLegacyVersion,
          "{} is a pickle, but not one that torch.save wrote", file.path());
  input.next();  // The sizes of C's types. The data is little-endian on any machine.
  StateDict state(input.next(), file);

  NamedTensors unfilled = state.storages;
  for (const PickledObject* key : input.next().items) {
    const auto entry = unfilled.extract(key->text);
    require(!entry.empty() && std::cmp_equal(input.take_unsigned(8), entry.mapped().numel()),
            "{}: its storages are not those that its pickle describes", file.path());
    // Not through the mapping, whose pages would be resident beside the copy.
    file.read(input.take(entry.mapped().nbytes()).data() - start, bytes_to_fill(entry.mapped()));
  }
  require(unfilled.empty(), "{} lacks a storage that its pickle describes", file.path());
  return state;
}

}  // namespace

NamedTensors load_pytorch_file(const fs::path& path) {
  const File file(path);
  const std::string start = start_of_weights(file);
  require(!start.empty(), "{} is empty", path);
  const StateDict state =
      start.starts_with("PK") ? read_zip_format(file) : read_legacy_format(file);
  for (const auto& [key, storage] : state.storages) require_valid_bools(storage, key, path);
  return state.tensors;
}

}  // namespace tapegrad::io
