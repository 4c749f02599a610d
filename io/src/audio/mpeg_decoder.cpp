#include "audio/mpeg_decoder.h"

#include <mpg123.h>

#include "audio/byte_cursor.h"
#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

class MpegDecoder : public AudioDecoder {
 public:
  explicit MpegDecoder(const File& file) : file_(file), cursor_(file) {
    require<OutOfMemoryError>(handle_ != nullptr, "{}: cannot create an MP3 decoder", file.path());
    check(mpg123_param(handle_.get(), MPG123_ADD_FLAGS,
                       MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_GAPLESS | MPG123_NO_RESYNC, 0));
    // Unable to seek, mpg123 has no size to estimate a length from, and gives the header's or none.
    check(mpg123_replace_reader_handle(
        handle_.get(),
        [](void* cursor, void* to, size_t bytes) -> ssize_t {
          return static_cast<ByteCursor*>(cursor)->read(to, static_cast<int64_t>(bytes));
        },
        [](void*, off_t, int) -> off_t { return -1; }, nullptr));
    check(mpg123_open_handle(handle_.get(), &cursor_));
    check(mpg123_getformat(handle_.get(), &rate_, &channels_, nullptr));
    stated_frames_ = std::max<int64_t>(mpg123_length(handle_.get()), 0);
  }

  int64_t rate() const override { return rate_; }
  int64_t channels() const override { return channels_; }
  int64_t stated_frames() const override { return stated_frames_; }

  int64_t read(std::span<float> samples) override {
    if (has_ended_) return 0;
    size_t bytes = 0;
    const int status = mpg123_read(handle_.get(), samples.data(), samples.size_bytes(), &bytes);
    require(status != MPG123_NEW_FORMAT,
            "{}: the sample rate or the channels change part of the way through. Convert it with: "
            "ffmpeg -i INPUT OUTPUT.wav",
            file_.path());
    if (status == MPG123_ERR && mpg123_errcode(handle_.get()) == MPG123_OUT_OF_SYNC) {
      require_no_more_frames();
    } else {
      check(status);
    }
    has_ended_ = status != MPG123_OK;
    return static_cast<int64_t>(bytes / sizeof(float)) / channels_;
  }

 private:
  /// Bytes that are no frame are a tag or padding at the end, and lost audio anywhere else.
  void require_no_more_frames() {
    const int64_t position = mpg123_tell_stream(handle_.get());
    check(mpg123_param(handle_.get(), MPG123_REMOVE_FLAGS, MPG123_NO_RESYNC, 0));
    check(mpg123_param(handle_.get(), MPG123_RESYNC_LIMIT, -1, 0));
    const int status = mpg123_framebyframe_next(handle_.get());
    cursor_.rethrow_failure();
    if (status == MPG123_OK || status == MPG123_NEW_FORMAT) {
      fail_on_damaged_audio(file_, fmt::format("MP3 frames are missing near byte {}", position));
    }
  }

  void check(int status) const {
    cursor_.rethrow_failure();
    if (status == MPG123_OK || status == MPG123_DONE) return;
    // The file did not fail, so to mpg123 a failure to read is an end in the wrong place.
    const bool is_cut_off = mpg123_errcode(handle_.get()) == MPG123_ERR_READER;
    fail_on_damaged_audio(
        file_, is_cut_off ? "it ends inside an MP3 frame" : mpg123_strerror(handle_.get()));
  }

  const File& file_;
  ByteCursor cursor_;
  std::unique_ptr<mpg123_handle, decltype(&mpg123_delete)> handle_{mpg123_new(nullptr, nullptr),
                                                                   mpg123_delete};
  long rate_ = 0;
  int channels_ = 0;
  int64_t stated_frames_ = 0;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<AudioDecoder> open_mpeg_decoder(const File& file) {
  return std::make_unique<MpegDecoder>(file);
}

}  // namespace tapegrad::io
