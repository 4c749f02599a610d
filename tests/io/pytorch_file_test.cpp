#include <gtest/gtest.h>

#include "support/temporary_folder.h"
#include "support/throws.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/safetensors.h"

namespace tapegrad::testing {
namespace {

using namespace std::string_literals;

/// The fixtures come from tests/parity/make_pickled_weights.py.
class PytorchFile : public ::testing::Test {
 protected:
  static std::string fixture(const std::string& name) {
    return io::read_file(std::filesystem::path(TEST_DATA) / "io" / name);
  }
  /// The legacy file, which has no checksum, with the first `from` replaced.
  static std::string edited(const std::string& from, const std::string& to) {
    std::string bytes = fixture("legacy.bin");
    return bytes.replace(bytes.find(from), from.size(), to);
  }

  NamedTensors load(const std::string& bytes) const {
    folder.write("pytorch_model.bin", bytes);
    return io::load_model_weights(folder.path());
  }
  ::testing::AssertionResult refuses(const std::string& bytes, const std::string& message) const {
    return throws([&] { load(bytes); }, message);
  }

  TemporaryFolder folder;
};

TEST_F(PytorchFile, ReadsViewsAndEveryDtypeInBothFormats) {
  const std::map<std::string, std::pair<Shape, std::vector<double>>> expected{
      {"whole", {{2, 3}, {0, 1, 2, 3, 4, 5}}},
      {"column", {{2}, {1, 4}}},
      {"transposed", {{3, 2}, {0, 3, 1, 4, 2, 5}}},
      {"half", {{2}, {0.5, -2}}},
      {"brain", {{1}, {3}}},
      {"ids", {{1, 3}, {0, 1, 2}}},
      {"mask", {{2}, {1, 0}}},
      {"scalar", {{}, {1.5}}},
      {"empty", {{0, 4}, {}}}};
  for (const char* file : {"zip.bin", "legacy.bin"}) {
    const NamedTensors tensors = load(fixture(file));
    EXPECT_EQ(tensors.size(), expected.size());
    for (const auto& [name, both] : expected) {
      EXPECT_EQ(tensors.at(name).shape(), both.first) << name;
      EXPECT_EQ(tensors.at(name).to_vector<double>(), both.second) << name;
    }
  }
}

TEST_F(PytorchFile, ReadsAnOrderedDictAsPython2WroteIt) {
  const std::string legacy = fixture("legacy.bin");
  const std::string ordered_dict = "ccollections\nOrderedDict\n";
  const std::string tensor =
      "ctorch._utils\n_rebuild_tensor_v2\n((U\x07storagectorch\nBoolStorage\nU\x01kU\x03"
      "cpuK\x01NtQK\0))\x89"s +
      ordered_dict + "]\x85RtR";
  const NamedTensors tensors =
      load(legacy.substr(0, legacy.find(ordered_dict)) + ordered_dict + "]](U\x01w" + tensor +
           "ea\x85R.\x80\x02]U\x01ka.\x01\0\0\0\0\0\0\0\x01"s);
  EXPECT_EQ(tensors.at("w").item(), 1);
}

TEST_F(PytorchFile, ReadsShardsUnlessThereAreSafetensors) {
  folder.write("a.bin", fixture("zip.bin"));
  folder.write("b.bin", fixture("legacy.bin"));
  folder.write("pytorch_model.bin.index.json", R"({"weight_map": {"whole": "a.bin"}})");
  EXPECT_EQ(io::load_model_weights(folder.path()).at("whole").numel(), 6);
  folder.write("pytorch_model.bin.index.json",
               R"({"weight_map": {"ids": "a.bin", "half": "b.bin"}})");
  EXPECT_TRUE(throws([&] { io::load_model_weights(folder.path()); }, "in another shard too"));
  io::save_safetensors(folder / "model.safetensors", {});
  EXPECT_TRUE(io::load_model_weights(folder.path()).empty());
}

TEST_F(PytorchFile, RefusesAnyOtherGlobalOrOpcodeByName) {
  EXPECT_TRUE(refuses(edited("collections\nOrderedDict", "builtins\nprint"), "\"builtins.print\""));
  EXPECT_TRUE(refuses(edited("HalfStorage", "QInt8Storage"), "\"torch.QInt8Storage\""));
  EXPECT_TRUE(refuses("\x80\x02N\x93.", "the opcode 0x93"));
  EXPECT_TRUE(refuses("\x80\x04N.", "protocol 4"));
  EXPECT_TRUE(refuses("\x80\x02N.", "not one that torch.save wrote"));
  EXPECT_TRUE(refuses("version https://git-lfs.github.com/spec/v1", "Git LFS pointer"));
}

TEST_F(PytorchFile, RefusesAViewOrAStorageThatIsLargerThanWhatHoldsIt) {
  EXPECT_TRUE(refuses(edited("K\x02K\x03\x86", "K\x03K\x03\x86"), "\"whole\" does not fit"));
  EXPECT_TRUE(refuses(edited("K\x03K\x01\x86", "K\x04K\x01\x86"), "\"whole\" does not fit"));
  EXPECT_TRUE(refuses(edited("K\x03K\x01\x86", "J\xff\xff\xff\xffK\x01\x86"), "does not fit"));
  EXPECT_TRUE(refuses(edited("K\x06N", "\x8a\x06\0\0\0\0\0\x7fN"s), "too small to hold \"whole\""));
}

TEST_F(PytorchFile, RefusesAFileThatIsCutAnywhere) {
  for (const std::string& bytes : {fixture("zip.bin"), fixture("legacy.bin")}) {
    for (size_t size = 0; size < bytes.size(); size += 7)
      EXPECT_TRUE(refuses(bytes.substr(0, size), "pytorch_model.bin")) << size;
  }
}

}  // namespace
}  // namespace tapegrad::testing
