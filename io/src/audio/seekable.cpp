#include "audio/seekable.h"

#include <cerrno>
#include <cstdio>
#include <string>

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
  for (int64_t size = 0; std::feof(pipe.get()) == 0;) {
    const size_t bytes = std::fread(block.data(), 1, block.size(), pipe.get());
    if (std::ferror(pipe.get()) != 0) {
      if (errno != EINTR) fail_on(path, "read", {errno, std::generic_category()});
      std::clearerr(pipe.get());
    }
    copy->write(size, {block.data(), bytes});
    size += static_cast<int64_t>(bytes);
  }
  return copy;
}

}  // namespace tapegrad::io
