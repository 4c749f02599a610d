#include "tapegrad/io/safetensors.h"

#include <array>
#include <utility>

#include "file.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/text.h"
#include "tensors/stored_bytes.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kLengthBytes = 8;
constexpr uint64_t kLargestHeader = 100'000'000;
constexpr std::string_view kMetadataKey = "__metadata__";

void read_as_stored(const File& file, int64_t offset, const Tensor& tensor) {
  file.read(offset, bytes_to_fill(tensor));
}

template <class Narrow>
void read_widened(const File& file, int64_t offset, const Tensor& tensor) {
  std::array<Narrow, 16384> buffer;
  auto* values = tensor.mutable_data<float>();
  for (int64_t done = 0; done < tensor.numel(); done += std::ssize(buffer)) {
    const auto block = std::span(buffer).first(std::min(std::ssize(buffer), tensor.numel() - done));
    file.read(offset + 2 * done, std::as_writable_bytes(block));
    std::ranges::copy(block, values + done);
  }
}

struct StoredType {
  std::string_view name;
  int64_t bytes;
  DType dtype;
  void (*read)(const File& file, int64_t offset, const Tensor& tensor) = read_as_stored;
};

// Saving takes the first of a dtype.
constexpr std::array<StoredType, 7> kStoredTypes{{
    {"F64", 8, DType::kFloat64},
    {"F32", 4, DType::kFloat32},
    {"F16", 2, DType::kFloat32, read_widened<Float16>},
    {"BF16", 2, DType::kFloat32, read_widened<BFloat16>},
    {"I64", 8, DType::kInt64},
    {"I32", 4, DType::kInt32},
    {"BOOL", 1, DType::kBool},
}};

/// A tensor as the header describes it. `begin` and `end` count from the end of the header.
struct Entry {
  std::string name;
  const StoredType* type;
  Shape shape;
  int64_t begin;
  int64_t end;
};

/// The list under `key`, if it is there and is short and of sizes.
std::optional<Shape> sizes_at(const SortedJson& fields, const char* key) {
  const auto list = fields.find(key);
  if (list == fields.end() || !list->is_array() || list->size() > Shape::kMaxRank) return {};
  Shape sizes;
  for (const SortedJson& size : *list) {
    if (!size.is_number_unsigned() || size.get<int64_t>() < 0) return {};
    sizes.push_back(size.get<int64_t>());
  }
  return sizes;
}

Entry parse_entry(const std::string& name, const SortedJson& fields, const fs::path& path) {
  const std::optional<Shape> shape = sizes_at(fields, "shape");
  const std::optional<Shape> span = sizes_at(fields, "data_offsets");
  const auto dtype = fields.find("dtype");
  require(shape && span && span->rank() == 2 && dtype != fields.end() && dtype->is_string(),
          "{}: \"{}\" needs a dtype, a shape of at most {} sizes and two data_offsets", path, name,
          Shape::kMaxRank);

  const auto& type_name = dtype->get_ref<const std::string&>();
  const auto* type = std::ranges::find(kStoredTypes, type_name, &StoredType::name);
  require(type != kStoredTypes.end(),
          "{}: \"{}\" has the dtype {}; only F64, F32, F16, BF16, I64, I32 and BOOL can be read",
          path, name, type_name);

  const int64_t bytes = (*span)[1] - (*span)[0];
  require(stored_size(*shape, type->bytes) == bytes,
          "{}: \"{}\" is {} {}, which does not match its {} bytes", path, name, type_name, *shape,
          bytes);
  return {name, type, *shape, (*span)[0], (*span)[1]};
}

/// The entries in the order of their data, which they must cover exactly once.
std::vector<Entry> parse_header(std::string_view text, int64_t data_bytes, const fs::path& path) {
  const auto header = parse_json<SortedJson>(text, path);
  require(header.is_object(), "{}: the header is not a JSON object", path);

  std::vector<Entry> entries;
  for (const auto& [name, fields] : header.items()) {
    if (name != kMetadataKey) {
      entries.push_back(parse_entry(name, fields, path));
    } else if (!fields.is_null()) {
      require(fields.is_object() && std::ranges::all_of(fields, &SortedJson::is_string),
              "{}: {} must map names to strings", path, kMetadataKey);
    }
  }
  std::ranges::sort(entries, {},
                    [](const Entry& entry) { return std::pair(entry.begin, entry.end); });

  int64_t end = 0;
  for (const Entry& entry : entries) {
    require(entry.begin == end, "{}: \"{}\" starts at offset {}, not {}: the data has {}", path,
            entry.name, entry.begin, end, entry.begin > end ? "a hole" : "an overlap");
    end = entry.end;
  }
  require(end == data_bytes, "{}: the header describes {} bytes of data and the file has {}: {}",
          path, end, data_bytes, end > data_bytes ? "it is cut short" : "it has trailing bytes");
  return entries;
}

int64_t read_header_size(const File& file) {
  const std::string start = start_of_weights(file);
  uint64_t size = 0;
  start.copy(reinterpret_cast<char*>(&size), kLengthBytes);
  require(size <= kLargestHeader && kLengthBytes + static_cast<int64_t>(size) <= file.size(),
          "{} is cut short or is not a safetensors file: it has {} bytes and claims a header of {}",
          file.path(), file.size(), size);
  return static_cast<int64_t>(size);
}

}  // namespace

NamedTensors load_safetensors(const fs::path& path) {
  const File file(path);
  const int64_t header_size = read_header_size(file);
  const int64_t data_start = kLengthBytes + header_size;

  const int64_t file_size = file.size();
  const std::vector<Entry> entries =
      parse_header(file.read(kLengthBytes, header_size), file_size - data_start, path);
  const std::shared_ptr<std::byte> mapping = file.map(file_size);

  NamedTensors tensors;
  for (const Entry& entry : entries) {
    const StoredType& type = *entry.type;
    const int64_t offset = data_start + entry.begin;
    Tensor tensor;
    if (type.read == read_as_stored && offset % type.bytes == 0) {
      const std::span<std::byte> part(mapping.get() + offset, entry.end - entry.begin);
      tensor =
          Tensor::on(std::make_shared<Storage>(part, mapping), entry.shape, {.dtype = type.dtype});
    } else {
      tensor = Tensor::empty(entry.shape, {.dtype = type.dtype});
      type.read(file, offset, tensor);
    }
    require_valid_bools(tensor, entry.name, path);
    tensors.emplace(entry.name, tensor);
  }
  return tensors;
}

void save_safetensors(const fs::path& path, const NamedTensors& tensors) {
  // With wide types first and a padded header, every tensor is aligned for readers that map it.
  std::vector<std::pair<std::string, Tensor>> ordered(tensors.begin(), tensors.end());
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const auto& named) { return size_of(named.second.dtype()); });

  SortedJson header = {{kMetadataKey, {{"format", "pt"}}}};
  size_t end = 0;
  for (const auto& [name, tensor] : ordered) {
    require(name != kMetadataKey && is_valid_utf8(name), "{}: a tensor cannot be named \"{}\"",
            path, name);
    const size_t begin = std::exchange(end, end + bytes_to_store(tensor, name, path).size());
    header[name] = {
        {"dtype", std::ranges::find(kStoredTypes, tensor.dtype(), &StoredType::dtype)->name},
        {"shape", std::vector(tensor.shape().begin(), tensor.shape().end())},
        {"data_offsets", {begin, end}}};
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t header_size = text.size();

  AtomicFile file(path);
  file.write({reinterpret_cast<const char*>(&header_size), kLengthBytes});
  file.write(text);
  for (const auto& [name, tensor] : ordered) file.write(bytes_to_store(tensor, name, path));
  file.commit();
}

}  // namespace tapegrad::io
