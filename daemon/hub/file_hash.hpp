#pragma once

#include <stop_token>

#include <openssl/evp.h>

#include "daemon/base/file.hpp"
#include "daemon/base/openssl_ptr.hpp"

namespace freshet::hub {

// The hub's hash of a file: SHA-256 if it has 64 digits, and otherwise git's SHA-1 of a blob.
class FileHash {
 public:
  FileHash(std::string expected, std::uint64_t size);

  // Goes on reading the file, up to `end`. Throws Error if it is shorter, or when stopped.
  void read_until(const File& file, std::uint64_t end, const std::stop_token& stop);
  [[nodiscard]] std::uint64_t position() const { return position_; }
  [[nodiscard]] bool matches();  // Once.

 private:
  void update(ByteView bytes);

  std::string expected_;
  std::uint64_t position_ = 0;
  Bytes buffer_;
  OpensslPtr<EVP_MD_CTX, EVP_MD_CTX_free> context_{EVP_MD_CTX_new()};
};

bool has_hash(const File& file, const std::string& expected, const std::stop_token& stop);

}  // namespace freshet::hub
