#include "tapegrad/io/checkpoint_file.h"

#include <gtest/gtest.h>
#include <hdf5.h>
#include <openssl/sha.h>

#include <array>

#include "io/full_disk.h"
#include "support/temporary_folder.h"
#include "support/throws.h"

namespace tapegrad::testing {
namespace {

namespace fs = std::filesystem;

/// What tests/fixtures/io/version_1.h5 holds. That file is never rewritten: it stands for the
/// checkpoints that users have kept.
io::CheckpointFile sample() {
  return {.tensors = {{"model/bert.pooler.dense.weight",
                       Tensor::from<float>({0, 0, 0, 1, 2, 3, 4, 5, 6.5}, {3, 3}).slice(0, 1, 3)},
                      {"optimizer/0/exp_avg", Tensor::from<double>({0.1, -0.2})},
                      {"optimizer/step", Tensor::from<int64_t>({int64_t{1} << 40}, Shape{})},
                      {"order", Tensor::from<int32_t>({2, 0, 1})},
                      {"mask", Tensor::from<bool>({true, false, true})},
                      {"unused", Tensor::empty({0, 4})}},
          .texts = {{"model/config.json", R"({"label": "très bien"})"}, {"note", ""}}};
}

void expect_equal(const io::CheckpointFile& actual, const io::CheckpointFile& expected) {
  EXPECT_EQ(actual.texts, expected.texts);
  ASSERT_EQ(actual.tensors.size(), expected.tensors.size());
  for (const auto& [name, tensor] : expected.tensors) {
    const Tensor& other = actual.tensors.at(name);
    EXPECT_TRUE(other.dtype() == tensor.dtype() && other.shape() == tensor.shape()) << name;
    EXPECT_EQ(other.to_vector<double>(), tensor.to_vector<double>()) << name;
  }
}

/// `content` with the seal that docs/formats.md describes.
std::string sealed(std::string content, int version = 1) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<unsigned char*>(&content[512]), content.size() - 512, digest.data());
  std::string seal = "tapegrad checkpoint\nversion " + std::to_string(version) + "\nsha256 ";
  for (const int byte : digest)
    seal += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  seal += '\n';
  seal.resize(512);
  return content.replace(0, 512, seal);
}

class Checkpoint : public ::testing::Test {
 protected:
  Checkpoint() { io::write_checkpoint_file(path, sample()); }

  auto refuses(const std::string& content, std::string_view cause) const {
    return throws([&] { io::read_checkpoint_file(folder.write("other.h5", content)); }, cause);
  }

  /// The sample, changed through HDF5 itself and sealed again.
  std::string edited(const std::function<void(hid_t file)>& edit) const {
    const hid_t file =
        H5Fopen(folder.write("edited.h5", folder.read("a.h5")).c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
    edit(file);
    H5Fclose(file);
    return sealed(folder.read("edited.h5"));
  }

  std::string with_dataset(hid_t type, hsize_t size,
                           const std::function<void(hid_t)>& configure) const {
    return edited([&](hid_t file) {
      const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
      const hid_t space = H5Screate_simple(1, &size, nullptr);
      configure(creation);
      H5Dclose(H5Dcreate2(file, "odd", type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
      H5Sclose(space);
      H5Pclose(creation);
    });
  }

  TemporaryFolder folder;
  fs::path path = folder / "a.h5";
};

TEST_F(Checkpoint, GivesBackEveryKindOfValue) {
  expect_equal(io::read_checkpoint_file(path), sample());
}

TEST_F(Checkpoint, Version1StaysReadable) {
  expect_equal(io::read_checkpoint_file(TEST_DATA "/io/version_1.h5"), sample());
}

TEST_F(Checkpoint, HoldsAnyNumberOfNames) {
  for (const int count : {0, 9, 1000}) {
    io::CheckpointFile many;
    for (int i = 0; i < count; ++i) {
      many.tensors["flat/" + std::to_string(i)] = Tensor::from(std::vector<int32_t>(i % 7, i));
      many.texts["é/" + std::to_string(i) + "/text"] = std::string(i % 5, '\0');
    }
    io::write_checkpoint_file(path, many);
    expect_equal(io::read_checkpoint_file(path), many);
  }
}

TEST_F(Checkpoint, IsSealedAsDocumented) {
  EXPECT_EQ(folder.read("a.h5"), sealed(folder.read("a.h5")));
}

TEST_F(Checkpoint, EqualContentGivesEqualBytes) {
  io::write_checkpoint_file(folder / "b.h5", sample());
  EXPECT_EQ(folder.read("a.h5"), folder.read("b.h5"));

  // At a later time too.
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  for (const char* name : {"/", "optimizer/0", "order"}) {
    H5O_info_t object{};
    ASSERT_GE(H5Oget_info_by_name(file, name, &object, H5P_DEFAULT), 0);
    EXPECT_EQ(object.ctime, 0) << name;
  }
  H5Fclose(file);
}

TEST_F(Checkpoint, DamageAnywhereIsDetected) {
  const std::string whole = folder.read("a.h5");
  for (size_t position = 0; position < whole.size(); position += position < 100 ? 1 : 97) {
    std::string flipped = whole;
    flipped[position] = static_cast<char>(flipped[position] ^ (1 << position % 8));
    const char* cause = position < 32 ? "other.h5" : "damaged";
    EXPECT_TRUE(refuses(flipped, cause)) << position;
    EXPECT_TRUE(refuses(whole.substr(0, position), cause)) << position;
  }
  EXPECT_TRUE(refuses(whole + '\0', "damaged"));
}

TEST_F(Checkpoint, LaterVersionAsksForAnUpgrade) {
  EXPECT_TRUE(refuses(sealed(folder.read("a.h5"), 2), "format version 2"));
}

TEST_F(Checkpoint, FullDiskKeepsTheOldFileAndAllowsAnotherTry) {
  const io::CheckpointFile next{.texts = {{"long", std::string(100'000, 'x')}}};
  for (const rlim_t room : {0, 600, 50'000}) {
    const auto write = [&] {
      const FullDisk disk(room);
      io::write_checkpoint_file(path, next);
    };
    EXPECT_TRUE(throws<IoError>(write, "a.h5: cannot write"));
    expect_equal(io::read_checkpoint_file(path), sample());
  }
  io::write_checkpoint_file(path, next);
  expect_equal(io::read_checkpoint_file(path), next);
}

TEST_F(Checkpoint, RefusesNamesThatWouldNotComeBack) {
  const auto writing = [&](const std::string& name) {
    return [this, name] {
      io::CheckpointFile checkpoint = sample();
      checkpoint.texts[name] = "x";
      io::write_checkpoint_file(path, checkpoint);
    };
  };
  for (const char* name : {"", "/a", "a/", "a//b", "a/./b"}) {
    EXPECT_TRUE(throws(writing(name), "is not a name"));
  }
  EXPECT_TRUE(throws(writing("order"), "names a tensor and a text"));
  EXPECT_TRUE(throws(writing("optimizer"), "names a value and a group"));
}

TEST_F(Checkpoint, RefusesLinksEvenUnderAValidSeal) {
  const auto external = [&](hid_t file) {
    H5Lcreate_external(path.c_str(), "order", file, "model/odd", H5P_DEFAULT, H5P_DEFAULT);
  };
  const auto soft = [](hid_t file) {
    H5Lcreate_soft("order", file, "odd", H5P_DEFAULT, H5P_DEFAULT);
  };
  EXPECT_TRUE(refuses(edited(external), "\"model/odd\" is a link"));
  EXPECT_TRUE(refuses(edited(soft), "\"odd\" is a link"));
}

TEST_F(Checkpoint, RefusesForeignDatasetsEvenUnderAValidSeal) {
  const fs::path decoy = folder.write("decoy", "0123456789abcdef");
  const auto external = [&](hid_t creation) { H5Pset_external(creation, decoy.c_str(), 0, 16); };
  const auto filtered = [](hid_t creation) {
    const hsize_t chunk = 2;
    H5Pset_chunk(creation, 1, &chunk);
    H5Pset_shuffle(creation);
  };
  const auto plain = [](hid_t) {};
  EXPECT_TRUE(refuses(with_dataset(H5T_IEEE_F32LE, 4, external), "stored in another file"));
  EXPECT_TRUE(refuses(with_dataset(H5T_IEEE_F32LE, 4, filtered), "not stored in one piece"));
  EXPECT_TRUE(refuses(with_dataset(H5T_IEEE_F32LE, hsize_t{1} << 40, plain), "does not fill"));
  EXPECT_TRUE(refuses(with_dataset(H5T_IEEE_F32LE, 4, plain), "does not fill"));
  EXPECT_TRUE(refuses(with_dataset(H5T_STD_I16BE, 4, plain), "unknown element type"));
  EXPECT_TRUE(refuses(sealed(std::string(2000, 'x')), "other.h5: cannot read the checkpoint"));
}

}  // namespace
}  // namespace tapegrad::testing
