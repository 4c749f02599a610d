#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace tapegrad::io {

/// A running hash.
class Digest {
 public:
  enum class Algorithm { kSha1, kSha256 };

  explicit Digest(Algorithm algorithm);

  void add(std::string_view bytes);
  /// The hash in lower-case hexadecimal. Nothing can be added afterwards.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace tapegrad::io
