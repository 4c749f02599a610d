#include "tapegrad/io/digest.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <array>

#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

void check(int status) { require<Error>(status == 1, "OpenSSL cannot compute a SHA digest"); }

}  // namespace

Digest::Digest(Algorithm algorithm) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!context_) throw std::bad_alloc();
  check(EVP_DigestInit(context_.get(), algorithm == Algorithm::kSha1 ? EVP_sha1() : EVP_sha256()));
}

void Digest::add(std::string_view bytes) {
  check(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

std::string Digest::finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned size = 0;
  check(EVP_DigestFinal_ex(context_.get(), hash.data(), &size));
  return fmt::format("{:02x}", fmt::join(hash.begin(), hash.begin() + size, ""));
}

}  // namespace tapegrad::io
