#include "audio/decoder.h"

#include <sndfile.h>

#include <mutex>

#include "audio/byte_cursor.h"
#include "audio/mpeg_decoder.h"
#include "audio/ogg_pages.h"
#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

/// A program that writes to a pipe cannot go back to fill in the length, and states one that no
/// recording is meant to reach. The least of them is sox's for AIFF, 0x7F000000 bytes.
constexpr int64_t kPlaceholderBytes = 0x7E000000;
/// More than a block of any codec.
constexpr int64_t kBlockMargin = 1 << 20;
/// What may follow the header of a recording that has no samples.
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
    if (!handle_) refusal_ = sf_strerror(nullptr);
  }
  SoundFile(const SoundFile&) = delete;
  SoundFile& operator=(const SoundFile&) = delete;

  /// Null if the file was refused.
  SNDFILE* handle() const { return handle_.get(); }
  const std::string& refusal() const { return refusal_; }
  const SF_INFO& info() const { return info_; }
  int container() const { return info_.format & SF_FORMAT_TYPEMASK; }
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

/// libsndfile silently lowers a header's length to what the file holds, so it is asked about two
/// longer files. A length that still grows between them is a placeholder, and counts as 0.
int64_t frames_in_header(const File& file) {
  const int64_t size = std::max(file.size(), kPlaceholderBytes);
  const SoundFile longer(file, size);
  const SoundFile longest(file, size + kBlockMargin);
  const bool is_stated =
      longer.handle() && longest.handle() && longer.info().frames == longest.info().frames;
  return is_stated ? longer.info().frames : 0;
}

class SoundFileDecoder : public AudioDecoder {
 public:
  explicit SoundFileDecoder(const File& file) : file_(file), sound_(file, file.size()) {
    require(sound_.handle() != nullptr,
            "{}: cannot be read as audio: {} WAV, FLAC, MP3, Ogg Vorbis, Opus, AIFF and "
            "libsndfile's other formats are read. Convert M4A, AAC, MP4, WebM and the like with: "
            "ffmpeg -i INPUT OUTPUT.wav",
            file.path(), sound_.refusal());
  }

  const SoundFile& sound() const { return sound_; }
  int64_t rate() const override { return sound_.info().samplerate; }
  int64_t channels() const override { return sound_.info().channels; }

  int64_t stated_frames() const override {
    switch (sound_.container()) {
      case SF_FORMAT_WAV:
      case SF_FORMAT_WAVEX:
      case SF_FORMAT_RF64:
      case SF_FORMAT_W64:
      case SF_FORMAT_AIFF:
      case SF_FORMAT_AU:
      case SF_FORMAT_CAF: return frames_in_header(file_);
      default: return sound_.info().frames == SF_COUNT_MAX ? 0 : sound_.info().frames;
    }
  }

  int64_t read(std::span<float> samples) override {
    const int64_t frames =
        sf_readf_float(sound_.handle(), samples.data(), std::ssize(samples) / channels());
    sound_.cursor().rethrow_failure();
    if (sf_error(sound_.handle()) != SF_ERR_NO_ERROR) {
      fail_on_damaged_audio(file_, sf_strerror(sound_.handle()));
    }
    if (frames == 0) require_nothing_left();
    return frames;
  }

 private:
  /// A placeholder may also be too short: 0, or one that the recording outgrew.
  void require_nothing_left() const {
    const ByteCursor& cursor = sound_.cursor();
    const bool may_be_placeholder =
        sound_.info().frames == 0 || cursor.position() >= kPlaceholderBytes;
    require(!may_be_placeholder || cursor.remaining() <= kTagMargin,
            "{}: the header's length leaves out the last {} bytes, as when a recording is not "
            "closed. Mend it with: ffmpeg -ignore_length 1 -i INPUT OUTPUT.flac",
            file_.path(), cursor.remaining());
  }

  const File& file_;
  SoundFile sound_;
};

}  // namespace

std::unique_ptr<AudioDecoder> open_audio_decoder(const File& file) {
  require(file.size() > 0, "{} is empty, and so holds no audio", file.path());
  auto decoder = std::make_unique<SoundFileDecoder>(file);
  if (decoder->sound().container() == SF_FORMAT_MPEG) return open_mpeg_decoder(file);
  if (decoder->sound().container() == SF_FORMAT_OGG) require_whole_ogg_stream(file);
  return decoder;
}

void fail_on_damaged_audio(const File& file, std::string_view cause) {
  if (cause.ends_with('.')) cause.remove_suffix(1);
  fail(
      "{}: the audio is damaged or cut off: {}. Get a whole copy, or keep what is left with: "
      "ffmpeg -i INPUT OUTPUT.wav",
      file.path(), cause);
}

}  // namespace tapegrad::io
