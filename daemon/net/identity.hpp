#pragma once

#include <memory>

#include "core/rsa/jobs.hpp"
#include "daemon/base/file.hpp"
#include "daemon/base/ids.hpp"

struct evp_pkey_st;
struct ssl_ctx_st;
struct x509_st;

namespace freshet::net {

// A node's RSA-3072 key. It signs once in each process: a certificate for a fresh P-256 key, which then makes
// the handshakes, at a fiftieth of the cost.
class Identity {
 public:
  // If two processes create one at once, both end up with the same.
  static Identity load_or_create(const Path& pem_file);

  [[nodiscard]] const NodeId& id() const { return id_; }
  [[nodiscard]] const RsaPublicKey& public_key() const { return public_key_; }
  void present_in(ssl_ctx_st* context) const;

 private:
  Identity() = default;

  std::shared_ptr<evp_pkey_st> key_;
  RsaPublicKey public_key_;
  NodeId id_;
};

// The SHA-256 of the key's DER SubjectPublicKeyInfo. Throws InvalidData unless it is RSA-3072 with an
// exponent of at most 64 bits, as a longer one would make every verification slow, and has no leading zero
// bytes, by which one key could have many IDs.
NodeId node_id_of(const RsaPublicKey& key);

// A certificate's names and dates mean nothing. Only its key counts, and who signed it.
bool has_process_key(const x509_st* certificate);
// The SHA-256 of that key's bits. It tells one process from all others.
Digest process_key_of(const x509_st* certificate);
// The signature that binds a peer's certificate to the node that it claims to be. Not yet verified.
PssJob read_signature(x509_st* certificate, RsaPublicKey issuer);

}  // namespace freshet::net
