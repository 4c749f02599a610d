#include "tapegrad/io/audio.h"

#include <gtest/gtest.h>
#include <sndfile.h>
#include <sys/stat.h>

#include <cmath>
#include <fstream>
#include <numbers>
#include <thread>

#include "support/temporary_folder.h"
#include "support/throws.h"
#include "tapegrad/core/threads.h"

namespace tapegrad::testing {
namespace {

constexpr int kWav = SF_FORMAT_WAV | SF_FORMAT_PCM_16;
constexpr int kFloatWav = SF_FORMAT_WAV | SF_FORMAT_FLOAT;
constexpr int kAiff = SF_FORMAT_AIFF | SF_FORMAT_PCM_16;
constexpr int kFlac = SF_FORMAT_FLAC | SF_FORMAT_PCM_16;
constexpr int kVorbis = SF_FORMAT_OGG | SF_FORMAT_VORBIS;
constexpr int kOpus = SF_FORMAT_OGG | SF_FORMAT_OPUS;
constexpr int kMp3 = SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III;

/// Where a plain WAV header has these fields.
constexpr size_t kRiffSizeAt = 4;
constexpr size_t kRateAt = 24;
constexpr size_t kDataSizeAt = 40;

std::vector<float> sine(double hertz, int rate, int count) {
  std::vector<float> samples(count);
  for (int i = 0; i < count; ++i) {
    samples[i] = static_cast<float>(0.5 * std::sin(2 * std::numbers::pi * hertz * i / rate));
  }
  return samples;
}

/// Leaves out the ends, where filters and codecs ring.
double largest_gap(const std::vector<float>& found, const std::vector<float>& expected) {
  if (found.size() != expected.size()) return INFINITY;
  double gap = 0;
  for (size_t i = 1000; i + 1000 < found.size(); ++i) {
    gap = std::max<double>(gap, std::abs(found[i] - expected[i]));
  }
  return gap;
}

std::string with_field(std::string bytes, size_t offset, uint32_t value) {
  for (size_t i = 0; i < 4; ++i) bytes[offset + i] = static_cast<char>(value >> 8 * i);
  return bytes;
}

class Audio : public ::testing::Test {
 protected:
  std::string encode(int format, const std::vector<float>& samples, int rate = 16000,
                     int channels = 1) const {
    SF_INFO info{.samplerate = rate, .channels = channels, .format = format};
    std::unique_ptr<SNDFILE, decltype(&sf_close)> file(
        sf_open((folder / "encoded").c_str(), SFM_WRITE, &info), sf_close);
    EXPECT_EQ(sf_write_float(file.get(), samples.data(), std::ssize(samples)), std::ssize(samples));
    file.reset();
    return folder.read("encoded");
  }

  /// The name gives no hint of the format.
  std::vector<float> decode(std::string_view bytes, int rate = 16000) const {
    return io::read_audio(folder.write("clip", bytes), rate).to_vector<float>();
  }

  ::testing::AssertionResult refuses(std::string_view bytes, std::string_view cause) const {
    return throws([&] { decode(bytes); }, cause);
  }

  /// A variable bit rate whose first frames are the largest, without the Xing frame before them.
  std::string mp3_of_unstated_length() const {
    std::vector<float> samples(tone.size());
    for (int i = 0; i < 4000; ++i) samples[i] = static_cast<float>(0.5 * std::sin(0.001 * i * i));
    const std::string bytes = encode(kMp3, samples);
    return bytes.substr(bytes.find(bytes.substr(0, 2), bytes.find("LAME") + 36));
  }

  TemporaryFolder folder;
  std::vector<float> tone = sine(440, 16000, 80000);
};

TEST_F(Audio, SamplesAreUntouchedAtTheirOwnRate) {
  tone[7] = 3.5F;
  EXPECT_EQ(decode(encode(kFloatWav, tone)), tone);
  EXPECT_EQ(io::resample(Tensor::from(tone), 16000, 16000).to_vector<float>(), tone);
}

TEST_F(Audio, EachFormatGivesTheToneToItsPrecision) {
  // Two steps of an integer type: libsndfile rounds down, and writes with a scale of 2^n - 1.
  const double two_steps = std::ldexp(2, -15);
  const std::map<int, double> tolerances{{SF_FORMAT_WAV | SF_FORMAT_PCM_U8, std::ldexp(2, -7)},
                                         {kWav, two_steps},
                                         {SF_FORMAT_WAVEX | SF_FORMAT_PCM_24, std::ldexp(2, -23)},
                                         {SF_FORMAT_WAV | SF_FORMAT_PCM_32, std::ldexp(2, -31)},
                                         {SF_FORMAT_WAV | SF_FORMAT_DOUBLE, 0},
                                         {SF_FORMAT_WAV | SF_FORMAT_ULAW, 0.02},
                                         {SF_FORMAT_RF64 | SF_FORMAT_PCM_16, two_steps},
                                         {SF_FORMAT_CAF | SF_FORMAT_ALAC_16, two_steps},
                                         {kAiff, two_steps},
                                         {kFlac, two_steps},
                                         {kVorbis, 0.05},
                                         {kOpus, 0.05},
                                         {kMp3, 0.05}};
  for (const auto& [format, tolerance] : tolerances) {
    EXPECT_LE(largest_gap(decode(encode(format, tone)), tone), tolerance) << std::hex << format;
  }
}

TEST_F(Audio, ChannelsAreAveraged) {
  EXPECT_EQ(decode(encode(kFloatWav, {1, 0.5, 0, -1, 0.25, 0}, 16000, 3)),
            (std::vector<float>{0.5, -0.25}));
}

TEST_F(Audio, ResamplingKeepsAToneAndMatchesThatOfATensor) {
  for (const int rate : {8000, 22050, 44100, 48000}) {
    const std::vector<float> samples = sine(440, rate, 5 * rate);
    const std::vector<float> found = decode(encode(kFloatWav, samples, rate));
    EXPECT_LT(largest_gap(found, tone), 1e-5) << rate;
    EXPECT_EQ(io::resample(Tensor::from(samples), rate, 16000).to_vector<float>(), found) << rate;
  }
}

TEST_F(Audio, ResamplingRemovesWhatTheNewRateCannotHold) {
  const Tensor found = io::resample(Tensor::from(sine(8500, 48000, 48000)), 48000, 16000);
  EXPECT_LT(largest_gap(found.to_vector<float>(), std::vector<float>(16000)), 1e-5);
}

TEST_F(Audio, NoSamplesGiveAnEmptyTensor) {
  for (const int format : {kWav, kAiff, kVorbis}) {
    EXPECT_TRUE(decode(encode(format, {}, 44100)).empty()) << std::hex << format;
  }
  EXPECT_EQ(io::resample(Tensor::empty({0}), 8000, 16000).shape(), Shape{0});
}

TEST_F(Audio, APipeGivesWhatAFileDoes) {
  const std::filesystem::path pipe = folder / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  for (const int format : {kWav, kFlac, kMp3}) {
    const std::string bytes = encode(format, tone);
    const std::jthread writer([&] { std::ofstream(pipe) << bytes; });
    EXPECT_EQ(io::read_audio(pipe, 16000).to_vector<float>(), decode(bytes));
  }
}

TEST_F(Audio, APlaceholderLengthMeansToTheEnd) {
  const std::string bytes = encode(kWav, tone);
  // Those of ffmpeg, sox and arecord.
  for (const uint32_t length : {0xFFFFFFFFU, 0x7FFFF000U, 0x80000000U}) {
    EXPECT_EQ(decode(with_field(with_field(bytes, kRiffSizeAt, length), kDataSizeAt, length)),
              decode(bytes));
  }
  EXPECT_TRUE(refuses(with_field(bytes, kDataSizeAt, 0), "leaves out the last 160000 bytes"));
  EXPECT_TRUE(refuses(with_field(bytes, kDataSizeAt, 3'000'000'000), "80000 of the 1500000000"));
}

TEST_F(Audio, ALengthThatIsTooShortIsRefusedButAChunkAfterTheSamplesIsNot) {
  const std::string bytes = encode(kWav, tone);
  EXPECT_TRUE(refuses(with_field(bytes, kDataSizeAt, 32000), "leaves out the last 128000 bytes"));
  EXPECT_TRUE(refuses(encode(kFlac, tone) + encode(kFlac, tone), "files are joined"));
  EXPECT_TRUE(refuses(bytes + bytes, "cannot be read as audio"));
  const std::string picture = with_field("id3 " + std::string(9004, 'x'), 4, 9000);
  EXPECT_EQ(decode(bytes + picture), decode(bytes));
}

TEST_F(Audio, AnMp3MayStartInsideAFrame) {
  const auto file = folder.write("capture.mp3", mp3_of_unstated_length().substr(50));
  EXPECT_GT(io::read_audio(file, 16000).numel(), std::ssize(tone) - 2304);
  EXPECT_TRUE(
      throws([&] { io::read_audio(folder.write("notes.mp3", "Notes\n"), 16000); }, "notes"));
}

TEST_F(Audio, ASilentPipeCanBeInterrupted) {
  const std::filesystem::path pipe = folder / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const std::fstream writer(pipe);
  int polls = 0;
  const InterruptScope scope([&] {
    if (++polls == 2) throw ValueError("interrupted");
  });
  EXPECT_TRUE(throws([&] { io::read_audio(pipe, 16000); }, "interrupted"));
}

TEST_F(Audio, AnMp3OfUnstatedLengthIsReadToItsEnd) {
  const std::string bytes = mp3_of_unstated_length();
  const std::vector<float> found = decode(bytes);
  // Nothing says any more how much the codec added, which is under four frames of 576.
  EXPECT_GE(found.size(), tone.size());
  EXPECT_LT(found.size(), tone.size() + 2304);
  EXPECT_EQ(decode(bytes + "TAG" + std::string(125, ' ')), found);
  EXPECT_EQ(decode(bytes + std::string(3000, '\0')), found);
}

TEST_F(Audio, ATagAtTheEndIsNoDamage) {
  for (const int format : {kWav, kFlac, kVorbis, kMp3}) {
    const std::string bytes = encode(format, tone);
    EXPECT_EQ(decode(bytes + "TAG" + std::string(125, ' ')), decode(bytes)) << std::hex << format;
  }
}

TEST_F(Audio, ACutOffFileIsRefused) {
  for (const int format :
       {kWav, kAiff, kFlac, kVorbis, kOpus, kMp3, SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM,
        SF_FORMAT_AU | SF_FORMAT_PCM_16, SF_FORMAT_RF64 | SF_FORMAT_PCM_16}) {
    const std::string bytes = encode(format, tone);
    EXPECT_TRUE(refuses(bytes.substr(0, bytes.size() * 9 / 10), "clip: the audio is damaged"))
        << std::hex << format;
  }
}

TEST_F(Audio, AHoleInCompressedAudioIsRefused) {
  for (std::string bytes : {encode(kFlac, tone), encode(kVorbis, tone), encode(kOpus, tone),
                            encode(kMp3, tone), mp3_of_unstated_length()}) {
    bytes.replace(bytes.size() * 3 / 4, 400, 400, '\0');
    EXPECT_TRUE(refuses(bytes, "clip: the audio is damaged")) << bytes.size();
  }
}

TEST_F(Audio, JoinedFilesAreNotReadAsTheFirstAlone) {
  EXPECT_TRUE(refuses(encode(kOpus, tone) + encode(kOpus, tone), "more than one Ogg stream"));
  const std::string mp3 = encode(kMp3, tone);
  EXPECT_GE(decode(mp3 + mp3).size(), 2 * tone.size());
  EXPECT_TRUE(refuses(mp3 + encode(kMp3, tone, 32000), "change part of the way through"));
}

TEST_F(Audio, WhatIsNoRecordingIsNamed) {
  EXPECT_TRUE(throws<FileNotFoundError>([&] { io::read_audio(folder / "gone.wav", 16000); },
                                        "gone.wav: cannot open"));
  EXPECT_TRUE(throws<IoError>([&] { io::read_audio(folder.path(), 16000); }, "is a folder"));
  EXPECT_TRUE(refuses("", "clip is empty"));
  EXPECT_TRUE(refuses("Notes from the meeting\n", "clip: cannot be read as audio"));
  EXPECT_TRUE(refuses(std::string("\0\0\0\x20", 4) + "ftypM4A " + std::string(99, '\0'), "ffmpeg"));
}

TEST_F(Audio, SamplesMustBeFinite) {
  tone[5000] = INFINITY;
  EXPECT_TRUE(refuses(encode(kFloatWav, tone), "clip: sample 5000 is inf"));
  tone[3] = NAN;
  EXPECT_TRUE(throws([&] { io::resample(Tensor::from(tone), 16000, 8000); }, "sample 3 is nan"));
}

TEST_F(Audio, AbsurdRatesAreRefused) {
  const std::string bytes = encode(kWav, tone);
  EXPECT_TRUE(refuses(with_field(bytes, kRateAt, 1), "clip: the sample rate must be"));
  EXPECT_TRUE(refuses(with_field(bytes, kRateAt, 2'000'000'000), "got 2000000000"));
  EXPECT_TRUE(throws([&] { decode(bytes, 16); }, "read_audio: the sample rate must be"));
  EXPECT_TRUE(throws([&] { io::resample(Tensor::from(tone), 0, 16000); }, "got 0"));
  EXPECT_TRUE(throws([&] { io::resample(Tensor::from(tone), 16000, -1); }, "got -1"));
}

TEST_F(Audio, ResampleTakesOnlyAContiguousFloatVector) {
  const auto resampling = [](const Tensor& x) { return [x] { io::resample(x, 8000, 16000); }; };
  EXPECT_TRUE(throws(resampling(Tensor::from(tone, {2, 40000})), "got float32 [2, 40000]"));
  EXPECT_TRUE(throws(resampling(Tensor::from<int32_t>({1, 2})), "got int32 [2]"));
  EXPECT_TRUE(throws(resampling(Tensor::from(tone).slice(0, 0, 10, 2)), "a stride of 2"));
  EXPECT_TRUE(throws(resampling(Tensor()), "undefined"));
}

}  // namespace
}  // namespace tapegrad::testing
