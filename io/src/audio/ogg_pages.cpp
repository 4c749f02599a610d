#include "audio/ogg_pages.h"

#include <ogg/ogg.h>

#include <algorithm>
#include <optional>

#include "audio/decoder.h"
#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

/// The pages whose checksums are right.
class OggPages {
 public:
  explicit OggPages(const File& file) : file_(file), size_(file.size()) { ogg_sync_init(&sync_); }
  ~OggPages() { ogg_sync_clear(&sync_); }
  OggPages(const OggPages&) = delete;
  OggPages& operator=(const OggPages&) = delete;

  /// Valid until the next call.
  std::optional<ogg_page> next() {
    ogg_page page{};
    for (int status = 0; (status = ogg_sync_pageout(&sync_, &page)) != 1;) {
      if (status == 0 && !read_more()) return std::nullopt;
    }
    return page;
  }

 private:
  bool read_more() {
    const int64_t bytes = std::min<int64_t>(size_ - offset_, 1 << 16);
    char* const buffer = ogg_sync_buffer(&sync_, bytes);
    require<OutOfMemoryError>(buffer != nullptr, "{}: cannot buffer an Ogg page", file_.path());
    file_.read(offset_, std::as_writable_bytes(std::span(buffer, bytes)));
    ogg_sync_wrote(&sync_, bytes);
    offset_ += bytes;
    return bytes > 0;
  }

  const File& file_;
  int64_t size_;
  int64_t offset_ = 0;
  ogg_sync_state sync_{};
};

}  // namespace

void require_whole_ogg_stream(const File& file) {
  OggPages pages(file);
  std::optional<int64_t> last_number;
  bool has_ended = false;
  while (const std::optional<ogg_page> page = pages.next()) {
    require(!last_number || ogg_page_bos(&*page) == 0,
            "{}: holds more than one Ogg stream. Make one recording of them with: "
            "ffmpeg -i INPUT OUTPUT.wav",
            file.path());
    const int64_t number = ogg_page_pageno(&*page);
    if (last_number && number != *last_number + 1) {
      fail_on_damaged_audio(file, fmt::format("Ogg page {} is missing", *last_number + 1));
    }
    last_number = number;
    has_ended = ogg_page_eos(&*page) != 0;
  }
  if (!has_ended) fail_on_damaged_audio(file, "the Ogg stream lacks its last page");
}

}  // namespace tapegrad::io
