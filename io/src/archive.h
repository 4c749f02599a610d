#pragma once

#include <zip.h>

#include <functional>
#include <vector>

#include "file.h"

namespace tapegrad::io {

/// What makes a zip file an Excel workbook.
constexpr const char* kWorkbookMember = "xl/workbook.xml";

/// A zip file. Messages call it `name`.
class Archive {
 public:
  Archive(const File& file, std::filesystem::path name);

  std::vector<std::string> members() const;
  /// Passes a member's bytes to `use`, a block at a time.
  void read(const std::string& member, const std::function<void(std::string_view)>& use) const;

 private:
  std::filesystem::path name_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
};

}  // namespace tapegrad::io
