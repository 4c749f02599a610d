#include "audio/decoder.h"

#include <sndfile.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>

#include "audio/byte_cursor.h"
#include "audio/mpeg_decoder.h"
#include "audio/ogg_pages.h"
#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

struct SizeRange {
  int64_t least;
  int64_t most;
};

/// A program that writes to a pipe cannot go back to fill in the length, and states one that no
/// recording is meant to reach: about 2 GiB (sox, arecord), 4 GiB (ffmpeg), or beyond any disk.
constexpr std::array kPlaceholderSizes{SizeRange{0x7E00'0000, 0x8010'0000},
                                       SizeRange{0xFFF0'0000, 0x1'0010'0000},
                                       SizeRange{int64_t{1} << 40, int64_t{1} << 41}};
/// More than a block of any codec.
constexpr int64_t kBlockMargin = 1 << 20;
/// What may follow the samples of a recording whose header gives no length.
constexpr int64_t kTagMargin = 4096;

/// libsndfile's view of a file, which it is told has `claimed_size` bytes.
class SoundFile {
 public:
  SoundFile(const File& file, int64_t claimed_size) : cursor_(file), claimed_size_(claimed_size) {
    SF_VIRTUAL_IO callbacks{
        .get_filelen = [](void* self) { return of(self).claimed_size_; },
        .seek = [](int64_t offset, int from, void* self) { return of(self).seek(offset, from); },
        .read = [](void* to, int64_t bytes,
                   void* self) { return of(self).cursor_.read(to, bytes); },
        .write = nullptr,
        .tell = [](void* self) { return of(self).cursor_.position(); }};
    // libsndfile keeps the reason for a failure to open in a global.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    handle_.reset(sf_open_virtual(&callbacks, SFM_READ, &info_, this));
    cursor_.rethrow_failure();
    if (handle_) return;
    refusal_ = sf_strerror(nullptr);
    info_ = {};
  }
  SoundFile(const SoundFile&) = delete;
  SoundFile& operator=(const SoundFile&) = delete;

  /// Null if the file was refused.
  SNDFILE* handle() const { return handle_.get(); }
  const std::string& refusal() const { return refusal_; }
  const SF_INFO& info() const { return info_; }
  int container() const { return info_.format & SF_FORMAT_TYPEMASK; }
  int encoding() const { return info_.format & SF_FORMAT_SUBMASK; }
  const ByteCursor& cursor() const { return cursor_; }

 private:
  static SoundFile& of(void* self) { return *static_cast<SoundFile*>(self); }

  int64_t seek(int64_t offset, int from) {
    const int64_t origin = from == SEEK_SET   ? 0
                           : from == SEEK_CUR ? cursor_.position()
                                              : claimed_size_;
    if (offset < -origin || offset > INT64_MAX - origin) return -1;
    cursor_.seek(origin + offset);
    return cursor_.position();
  }

  ByteCursor cursor_;
  int64_t claimed_size_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, decltype(&sf_close)> handle_{nullptr, sf_close};
  std::string refusal_;
};

/// libsndfile silently lowers a header's length to what the file holds, so it is asked about longer
/// files, until the answer stops growing. A placeholder counts as 0.
int64_t frames_in_header(const File& file) {
  const auto frames_if_within = [&](int64_t size) -> std::optional<int64_t> {
    const int64_t frames = SoundFile(file, size).info().frames;
    if (frames != SoundFile(file, size + kBlockMargin).info().frames) return std::nullopt;
    return frames;
  };
  for (const auto [least, most] : kPlaceholderSizes) {
    if (const std::optional<int64_t> frames = frames_if_within(least)) return *frames;
    if (frames_if_within(most)) break;
  }
  return 0;
}

int64_t frames_stated_by(const SoundFile& sound, const File& file) {
  switch (sound.container()) {
    case SF_FORMAT_WAV:
    case SF_FORMAT_WAVEX:
    case SF_FORMAT_RF64:
    case SF_FORMAT_AIFF:
    case SF_FORMAT_AU:
    case SF_FORMAT_CAF: return frames_in_header(file);
    default: return sound.info().frames == SF_COUNT_MAX ? 0 : sound.info().frames;
  }
}

/// Whether a tag or a chunk, such as a cover picture, starts at `position` or after a byte of
/// padding.
bool is_metadata(const File& file, int64_t position) {
  std::array<unsigned char, 9> bytes{};
  file.read(position, std::as_writable_bytes(std::span(bytes)));
  const auto header = std::span(bytes).subspan(bytes[0] == 0 ? 1 : 0, 8);
  const std::string name(header.begin(), header.begin() + 4);
  if (name.starts_with("ID3") || name == "APET") return true;
  int64_t little = 0;
  int64_t big = 0;
  for (size_t i = 4; i < 8; ++i) {
    little |= int64_t{header[i]} << 8 * (i - 4);
    big = big << 8 | header[i];
  }
  return std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; }) &&
         std::min(little, big) <= file.size() - position && name != "RIFF" && name != "RF64" &&
         name != "FORM" && name != ".snd";
}

class SoundFileDecoder : public AudioDecoder {
 public:
  SoundFileDecoder(const File& file, std::unique_ptr<SoundFile> sound)
      : file_(file), sound_(std::move(sound)), stated_frames_(frames_stated_by(*sound_, file)) {}

  int64_t rate() const override { return sound_->info().samplerate; }
  int64_t channels() const override { return sound_->info().channels; }
  int64_t stated_frames() const override { return stated_frames_; }

  int64_t read(std::span<float> samples) override {
    // Asked for more than it has, the FLAC decoder would take a tag at the end for damage.
    const int64_t wanted =
        std::min(std::ssize(samples) / channels(), sound_->info().frames - done_);
    const int64_t frames = sf_readf_float(sound_->handle(), samples.data(), wanted);
    sound_->cursor().rethrow_failure();
    if (sf_error(sound_->handle()) != SF_ERR_NO_ERROR) {
      fail_on_damaged_audio(file_, sf_strerror(sound_->handle()));
    }
    if (frames == 0) require_nothing_left();
    done_ += frames;
    return frames;
  }

 private:
  /// A length may also be too short: one that the recording outgrew, or that of the first of
  /// several joined files. CAF's and W64's readers do not end where their samples do.
  void require_nothing_left() const {
    const int64_t left = sound_->cursor().remaining();
    const bool can_tell = stated_frames_ == 0 || (sound_->container() != SF_FORMAT_CAF &&
                                                  sound_->container() != SF_FORMAT_W64);
    require(left <= kTagMargin || !can_tell || is_metadata(file_, sound_->cursor().position()),
            "{}: the header's length leaves out the last {} bytes, as when a recording is not "
            "closed or files are joined. Mend a WAV with `ffmpeg -ignore_length 1 -i INPUT "
            "OUTPUT.flac`, and any other without that option",
            file_.path(), left);
  }

  const File& file_;
  std::unique_ptr<SoundFile> sound_;
  int64_t stated_frames_;
  int64_t done_ = 0;
};

}  // namespace

std::unique_ptr<AudioDecoder> open_audio_decoder(const File& file) {
  require(file.size() > 0, "{} is empty, and so holds no audio", file.path());
  auto sound = std::make_unique<SoundFile>(file, file.size());
  const std::filesystem::path extension = file.path().extension();
  // A capture of a stream may start in the middle of a frame, and then only its name tells.
  if (sound->handle() == nullptr && (extension == ".mp3" || extension == ".MP3")) {
    return open_mpeg_decoder(file);
  }
  require(sound->handle() != nullptr,
          "{}: cannot be read as audio: {} WAV, FLAC, MP3, Ogg Vorbis, Opus, AIFF and libsndfile's "
          "other formats are read. Convert M4A, AAC, MP4, WebM and the like with: "
          "ffmpeg -i INPUT OUTPUT.wav",
          file.path(), sound->refusal());
  if (sound->container() == SF_FORMAT_MPEG || sound->encoding() == SF_FORMAT_MPEG_LAYER_III) {
    return open_mpeg_decoder(file);
  }
  if (sound->container() == SF_FORMAT_OGG) require_whole_ogg_stream(file);
  return std::make_unique<SoundFileDecoder>(file, std::move(sound));
}

void fail_on_damaged_audio(const File& file, std::string_view cause) {
  if (cause.ends_with('.')) cause.remove_suffix(1);
  fail(
      "{}: the audio is damaged or cut off: {}. Get a whole copy, or keep what is left with: "
      "ffmpeg -i INPUT OUTPUT.wav",
      file.path(), cause);
}

}  // namespace tapegrad::io
