// SHA-256 and HMAC-SHA-256, from OpenSSL.
#pragma once

#include <initializer_list>
#include <memory>

#include "core/util/bytes.hpp"

struct evp_md_ctx_st;

namespace freshet {

class Sha256 {
 public:
  Sha256();
  void update(ByteView bytes);
  Digest finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

Digest sha256(ByteView message);
Digest sha256_of_parts(std::initializer_list<ByteView> parts);
Digest hmac_sha256(ByteView key, ByteView message);

bool constant_time_equal(ByteView a, ByteView b);

}  // namespace freshet
