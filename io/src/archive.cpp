#include "archive.h"

#include <unistd.h>

#include <array>

#include "tapegrad/core/require.h"

namespace tapegrad::io {

Archive::Archive(const File& file, std::filesystem::path name) : name_(std::move(name)) {
  const int descriptor = file.duplicate();
  zip_.reset(zip_fdopen(descriptor, 0, nullptr));
  if (zip_) return;
  ::close(descriptor);
  fail("{}: the zip file or workbook is damaged or cut short", name_);
}

std::vector<std::string> Archive::members() const {
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(zip_.get(), 0); ++i) {
    if (const char* name = zip_get_name(zip_.get(), i, 0)) names.emplace_back(name);
  }
  return names;
}

void Archive::read(const std::string& member,
                   const std::function<void(std::string_view)>& use) const {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen(zip_.get(), member.c_str(), ZIP_FL_NOCASE), zip_fclose);
  if (!file) fail("{}: cannot read {:?}: {}", name_, member, zip_strerror(zip_.get()));
  std::array<char, 1 << 16> block;
  while (const zip_int64_t count = zip_fread(file.get(), block.data(), block.size())) {
    if (count < 0) fail("{}: cannot read {:?}: {}", name_, member, zip_file_strerror(file.get()));
    use(std::string_view(block.data(), count));
  }
}

}  // namespace tapegrad::io
