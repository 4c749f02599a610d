#include "tapegrad/io/safetensors.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "support/temporary_folder.h"
#include "support/throws.h"

namespace tapegrad::testing {
namespace {

using Floats = std::vector<float>;

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::string file_of(const std::string& header, const std::string& data) {
  return bytes_of<uint64_t>({header.size()}) + header + data;
}

std::string entry(const std::string& name, const std::string& dtype, const std::string& shape,
                  const std::string& offsets) {
  return '"' + name + R"(":{"data_offsets":[)" + offsets + R"(],"dtype":")" + dtype +
         R"(","shape":[)" + shape + "]}";
}

class Safetensors : public ::testing::Test {
 protected:
  NamedTensors load(const std::string& content) const {
    return io::load_safetensors(folder.write("a.safetensors", content));
  }
  auto refuses(const std::string& content, std::string_view cause) const {
    return throws([&] { load(content); }, cause);
  }
  auto refuses(const std::string& entries, size_t data_bytes, std::string_view cause) const {
    return refuses(file_of('{' + entries + '}', std::string(data_bytes, '\2')), cause);
  }
  void write_shard(const std::string& file, const std::string& name, float value) const {
    folder.write(file,
                 file_of('{' + entry(name, "F32", "", "0,4") + '}', bytes_of<float>({value})));
  }
  void write_index(const std::string& map) const {
    folder.write("model.safetensors.index.json", R"({"metadata":{},"weight_map":)" + map + '}');
  }
  void load_folder() const { io::load_model_weights(folder.path()); }

  TemporaryFolder folder;
};

TEST_F(Safetensors, ReadsUnalignedScalarAndEmptyTensors) {
  const NamedTensors tensors = load(file_of(
      '{' + entry("flag", "BOOL", "1", "0,1") + ',' + entry("step", "I64", "", "1,9") + ',' +
          entry("none", "F32", "0,3", "9,9") + ',' + entry("matrix", "F64", "2,1", "9,25") + '}',
      "\1" + bytes_of<int64_t>({-7}) + bytes_of<double>({0.1, 0.2})));
  EXPECT_EQ(tensors.at("flag").to_vector<bool>(), std::vector{true});
  EXPECT_EQ(tensors.at("step").rank(), 0);
  EXPECT_EQ(tensors.at("step").data<int64_t>()[0], -7);
  EXPECT_EQ(tensors.at("none").shape(), (Shape{0, 3}));
  EXPECT_EQ(tensors.at("matrix").to_vector<double>(), (std::vector{0.1, 0.2}));
}

TEST_F(Safetensors, WidensEveryHalfPrecisionValueExactly) {
  std::vector<uint16_t> patterns(65536);
  std::iota(patterns.begin(), patterns.end(), 0);
  for (const auto& [dtype, fraction_bits] : {std::pair{"F16", 10}, {"BF16", 7}}) {
    const Tensor tensor =
        load(file_of('{' + entry("x", dtype, "65536", "0,131072") + '}', bytes_of(patterns)))
            .at("x");
    const int top_exponent = 0x7FFF >> fraction_bits;
    for (const int bits : patterns) {
      // IEEE 754's definition, in arithmetic.
      const int exponent = (bits & 0x7FFF) >> fraction_bits;
      const double fraction = std::ldexp(bits % (1 << fraction_bits), -fraction_bits);
      double expected =
          std::ldexp(fraction + (exponent > 0), std::max(exponent, 1) - top_exponent / 2);
      if (exponent == top_exponent) expected = fraction == 0 ? INFINITY : NAN;
      const float value = tensor.data<float>()[bits];
      ASSERT_TRUE(std::isnan(expected) ? std::isnan(value) : std::abs(value) == expected) << bits;
      ASSERT_EQ(std::signbit(value), bits >= 0x8000);
    }
  }
}

TEST_F(Safetensors, WritesAnAlignedFileWithTheMetadataThatTransformersWants) {
  const Tensor second_row = Tensor::from<float>({1, 2, 3, 4}, {2, 2}).select(0, 1);
  io::save_safetensors(folder / "out", {{"a", Tensor::from<bool>({true})}, {"b", second_row}});
  std::string header = R"({"__metadata__":{"format":"pt"},)" + entry("a", "BOOL", "1", "8,9") +
                       ',' + entry("b", "F32", "2", "0,8") + '}';
  while (header.size() % 8 != 0) header += ' ';
  EXPECT_EQ(folder.read("out"), file_of(header, bytes_of<float>({3, 4}) + "\1"));
}

TEST_F(Safetensors, RefusesToSaveAStridedView) {
  const Tensor view = Tensor::from<float>({1, 2, 3, 4}, {2, 2}).transpose(0, 1);
  EXPECT_TRUE(throws(
      [&] {
        io::save_safetensors(folder / "out", {{"w", view}});
      },
      "\"w\": it is not contiguous"));
}

TEST_F(Safetensors, RefusesABadHeader) {
  EXPECT_TRUE(refuses("", "cut short"));
  EXPECT_TRUE(refuses(bytes_of<uint64_t>({~uint64_t{0}}) + "{}", "not a safetensors file"));
  EXPECT_TRUE(refuses("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"));
  EXPECT_TRUE(refuses(file_of("[]", ""), "not a JSON object"));
  EXPECT_TRUE(refuses(R"("__metadata__":{"a":1})", 0, "must map names to strings"));
  EXPECT_TRUE(refuses(R"("a":3)", 0, "needs a dtype"));
  EXPECT_TRUE(refuses(entry("a", "F32", "-1", "0,4"), 4, "needs a dtype"));
  EXPECT_TRUE(refuses(entry("a", "F8_E4M3", "4", "0,4"), 4, "has the dtype F8_E4M3"));
}

TEST_F(Safetensors, RefusesDataThatTheTensorsDoNotTile) {
  const std::string first = entry("a", "F32", "1", "0,4");
  EXPECT_TRUE(refuses(first, 3, "cut short"));
  EXPECT_TRUE(refuses(first, 5, "trailing bytes"));
  EXPECT_TRUE(refuses(first + ',' + first, 4, "appears twice"));
  EXPECT_TRUE(refuses(first + ',' + entry("b", "F32", "1", "8,12"), 12, "a hole"));
  EXPECT_TRUE(refuses(first + ',' + entry("b", "F32", "1", "2,6"), 6, "an overlap"));
  EXPECT_TRUE(refuses(entry("a", "F32", "2", "0,4"), 4, "does not match its 4 bytes"));
  EXPECT_TRUE(refuses(entry("a", "F32", "4294967296,4294967296", "0,0"), 0, "does not match"));
  EXPECT_TRUE(refuses(entry("a", "BOOL", "1", "0,1"), 1, "other than 0 and 1"));
}

TEST_F(Safetensors, JoinsTheShardsOfAModel) {
  write_shard("1.safetensors", "a", 1);
  write_shard("2.safetensors", "b", 2);
  write_index(R"({"a":"1.safetensors","b":"2.safetensors"})");
  const NamedTensors weights = io::load_model_weights(folder.path());
  EXPECT_EQ(weights.at("a").to_vector<float>(), Floats{1});
  EXPECT_EQ(weights.at("b").to_vector<float>(), Floats{2});
}

TEST_F(Safetensors, RefusesAnIndexThatItsShardsDoNotBearOut) {
  write_shard("1.safetensors", "a", 1);
  write_index(R"({"a":"1.safetensors","b":"1.safetensors"})");
  EXPECT_TRUE(throws([&] { load_folder(); }, "1.safetensors lacks \"b\""));
  write_index(R"({"a":"2.safetensors"})");
  EXPECT_TRUE(throws<FileNotFoundError>([&] { load_folder(); }, "2.safetensors"));
  write_index(R"({"a":"../1.safetensors"})");
  EXPECT_TRUE(throws([&] { load_folder(); }, "in the model's own folder"));
}

TEST_F(Safetensors, SaysWhenAFolderHasNoWeights) {
  EXPECT_TRUE(throws<FileNotFoundError>([&] { load_folder(); }, "has no weights"));
}

}  // namespace
}  // namespace tapegrad::testing
