#include "hub/cache.h"

#include "file.h"
#include "tapegrad/core/error.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

/// Among the marks of absent files, the folder for those that huggingface_hub should not trust.
constexpr const char* kUnconfirmed = ".tapegrad-unconfirmed";

/// For what only saves a later request: a cache that is shared read-only must still serve.
void try_to_write(const fs::path& path, std::string_view content) {
  try {
    write_file(path, content);
  } catch (const IoError&) {
    return;
  }
}

}  // namespace

bool is_hash(std::string_view text, size_t digits) {
  return text.size() == digits &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_plain_name(std::string_view name) {
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
  return !name.empty() && name.size() <= 128 && !name.starts_with('.') &&
         name.find_first_not_of(kAllowed) == std::string_view::npos;
}

ModelCache::ModelCache(const fs::path& root, std::string model) {
  if (const size_t slash = model.find('/'); slash != std::string::npos) {
    model.replace(slash, 1, "--");
  }
  folder_ = root / ("models--" + model);
}

std::optional<std::string> ModelCache::commit_of(const std::string& revision) const {
  if (is_commit(revision)) return revision;
  const fs::path ref = folder_ / "refs" / revision;
  if (!file_exists(ref)) return std::nullopt;
  const std::string commit(trim(read_file(ref)));
  return is_commit(commit) ? std::optional(commit) : std::nullopt;
}

void ModelCache::record_commit(const std::string& revision, const std::string& commit) const {
  // No newline: huggingface_hub does not trim what it reads.
  if (commit_of(revision) != commit) try_to_write(folder_ / "refs" / revision, commit);
}

void ModelCache::link(const std::string& commit, const std::string& file, const std::string& etag,
                      bool is_new) const {
  const fs::path link = snapshot(commit) / file;
  create_folder(link.parent_path());
  std::error_code error;
  // A link that outlived its blob has just been mended by the download, if it names the same one.
  fs::create_symlink((folder_ / "blobs" / etag).lexically_relative(link.parent_path()), link,
                     error);
  if (!error || file_exists(link)) return;
  if (is_new) {
    fs::rename(blob(etag), link, error);
    if (error && !file_exists(link)) fail_on(link, "create", error);
  } else {
    write_file(link, read_file(blob(etag)));
  }
}

bool ModelCache::is_known_absent(const std::string& commit, const std::string& file) const {
  return file_exists(folder_ / ".no_exist" / commit / file);
}

bool ModelCache::is_presumed_absent(const std::string& commit, const std::string& file) const {
  const fs::path marks = folder_ / ".no_exist" / commit;
  if (file_exists(marks / file) || file_exists(marks / kUnconfirmed / file)) return true;
  // snapshot_download writes no marks. Its later versions keep the list of the model's files.
  if (const fs::path tree = folder_ / "trees" / (commit + ".json"); file_exists(tree)) {
    const auto listing =
        SortedJson::parse(read_json_text(tree), nullptr, /*allow_exceptions=*/false);
    if (listing.contains("files")) return !listing["files"].contains(file);
  }
  // No loader of single files asks for .gitattributes.
  return !file_exists(marks) || file_exists(snapshot(commit) / ".gitattributes");
}

void ModelCache::record_absent(const std::string& commit, const std::string& file,
                               bool is_certain) const {
  const fs::path marks = folder_ / ".no_exist" / commit;
  const fs::path mark = is_certain ? marks / file : marks / kUnconfirmed / file;
  if (!file_exists(mark)) try_to_write(mark, "");
}

}  // namespace tapegrad::io
