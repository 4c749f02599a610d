#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace tapegrad::io {

/// Whether a file of this name in a model's folder would be loaded as part of the model.
bool is_model_file(const std::string& name);

/// Whether two paths lead to one file, by any links, or would once it is written.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

/// Throws for a path in the hub cache, whose files other programs trust to be the hub's.
void require_outside_hub_cache(const std::filesystem::path& output);

/// Collects a command's inputs and outputs, so that it can be refused before it overwrites one of
/// them. A `role` is what messages call a file, such as "--profile".
class OutputGuard {
 public:
  /// "-" is standard input, which a shell may have connected to a file.
  void add_input(const std::filesystem::path& path, const std::string& role);
  /// A name that is not a folder is ignored: the whole hub cache is always protected.
  void add_model(const std::filesystem::path& folder);

  void add_output(const std::filesystem::path& path, const std::string& role);
  /// A folder in which the command may write or remove any file whose name `is_reserved`.
  using Names = std::function<bool(const std::string& name)>;
  void add_output_folder(const std::filesystem::path& folder, Names is_reserved);

  /// Throws if an output is an input, another output, or part of a model or of the hub cache.
  void check() const;

 private:
  struct Entry {
    std::filesystem::path path;
    std::string role;
  };
  struct Folder {
    std::filesystem::path path;
    Names is_reserved;

    bool reserves(const std::filesystem::path& file) const;
  };

  std::vector<Entry> inputs_;
  std::vector<Entry> model_files_;
  std::vector<Folder> models_;
  std::vector<Entry> outputs_;
  std::vector<Folder> output_folders_;
};

}  // namespace tapegrad::io
