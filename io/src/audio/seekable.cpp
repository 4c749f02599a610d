#include "audio/seekable.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>

#include "tapegrad/core/threads.h"

namespace tapegrad::io {

std::unique_ptr<File> open_seekable(const std::filesystem::path& path) {
  std::error_code error;
  if (!std::filesystem::is_fifo(path, error)) return std::make_unique<File>(path);

  const std::filesystem::path folder = std::filesystem::temp_directory_path(error);
  if (error) fail_on(path, "be copied to the folder that TMPDIR names", error);
  auto copy = std::make_unique<File>(folder, O_TMPFILE | O_RDWR, path);

  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!pipe) fail_on(path, "open", {errno, std::generic_category()});
  std::string block(1 << 16, '\0');
  pollfd readable{.fd = fileno(pipe.get()), .events = POLLIN};
  for (int64_t size = 0;;) {
    poll_interrupt();
    if (::poll(&readable, 1, /*timeout=*/100) <= 0) continue;
    const ssize_t bytes = ::read(readable.fd, block.data(), block.size());
    if (bytes < 0) fail_on(path, "read", {errno, std::generic_category()});
    if (bytes == 0) return copy;
    copy->write(size, std::string_view(block).substr(0, bytes));
    size += bytes;
  }
}

}  // namespace tapegrad::io
