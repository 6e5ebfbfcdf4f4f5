#pragma once

#include <memory>

#include "core/rsa/jobs.hpp"
#include "daemon/base/file.hpp"
#include "daemon/base/ids.hpp"

struct evp_pkey_st;
struct ssl_ctx_st;
struct x509_st;

namespace freshet::net {

// A node's RSA-3072 key and its self-signed certificate (RSASSA-PSS, SHA-256, 32 bytes of salt).
class Identity {
 public:
  // If two processes create one at once, both end up with the same.
  static Identity load_or_create(const Path& pem_file);

  [[nodiscard]] const NodeId& id() const { return id_; }
  void present_in(ssl_ctx_st* context) const;

 private:
  Identity() = default;

  std::shared_ptr<evp_pkey_st> key_;
  std::shared_ptr<x509_st> certificate_;
  NodeId id_;
};

// A certificate's names and dates mean nothing: the key is the node.
struct Credentials {
  NodeId node;
  PssJob self_signature;  // Not yet verified.
};

// RSA-3072, with an exponent of at most 64 bits: a longer one would make every verification slow.
bool has_acceptable_key(const x509_st* certificate);

// Throws InvalidData unless the key is acceptable.
Credentials read_credentials(x509_st* certificate);

}  // namespace freshet::net
