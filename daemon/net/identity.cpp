#include "daemon/net/identity.hpp"

#include <openssl/core_names.h>
#include <openssl/decoder.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <openssl/ssl.h>

#include "core/digest/sha256.hpp"
#include "daemon/base/openssl_ptr.hpp"
#include "daemon/base/text.hpp"

namespace freshet::net {
namespace {

constexpr int kKeyBits = 3072;
// Signs twice as fast as two primes do. A factor of 1024 bits is no easier to find than the modulus is to
// sieve.
constexpr int kKeyPrimes = 3;

using Bio = OpensslPtr<BIO, BIO_free>;
using Certificate = OpensslPtr<X509, X509_free>;

void check(bool succeeded) { require(succeeded, "OpenSSL could not make an identity"); }

Certificate self_sign(EVP_PKEY* key) {
  Certificate certificate(X509_new());
  X509* raw = certificate.get();
  X509_NAME* name = X509_get_subject_name(raw);
  check(X509_set_version(raw, X509_VERSION_3) == 1 && ASN1_INTEGER_set(X509_get_serialNumber(raw), 1) == 1 &&
        X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, bytes_of("freshet").data(), -1, -1, 0) == 1 &&
        X509_set_issuer_name(raw, name) == 1 && X509_set_pubkey(raw, key) == 1 &&
        ASN1_TIME_set_string_X509(X509_getm_notBefore(raw), "20000101000000Z") == 1 &&
        ASN1_TIME_set_string_X509(X509_getm_notAfter(raw), "99991231235959Z") == 1);

  const OpensslPtr<EVP_MD_CTX, EVP_MD_CTX_free> signer(EVP_MD_CTX_new());
  EVP_PKEY_CTX* settings = nullptr;
  check(EVP_DigestSignInit(signer.get(), &settings, EVP_sha256(), nullptr, key) == 1 &&
        EVP_PKEY_CTX_set_rsa_padding(settings, RSA_PKCS1_PSS_PADDING) == 1 &&
        EVP_PKEY_CTX_set_rsa_pss_saltlen(settings, RSA_PSS_SALTLEN_DIGEST) == 1 &&
        X509_sign_ctx(raw, signer.get()) > 0);
  return certificate;
}

OpensslPtr<EVP_PKEY, EVP_PKEY_free> generate_key() {
  const OpensslPtr<EVP_PKEY_CTX, EVP_PKEY_CTX_free> maker(
      EVP_PKEY_CTX_new_from_name(nullptr, "RSA", nullptr));
  EVP_PKEY* key = nullptr;
  check(maker != nullptr && EVP_PKEY_keygen_init(maker.get()) == 1 &&
        EVP_PKEY_CTX_set_rsa_keygen_bits(maker.get(), kKeyBits) == 1 &&
        EVP_PKEY_CTX_set_rsa_keygen_primes(maker.get(), kKeyPrimes) == 1 &&
        EVP_PKEY_generate(maker.get(), &key) == 1);
  return OpensslPtr<EVP_PKEY, EVP_PKEY_free>(key);
}

void create_pem(const Path& file) {
  const auto key = generate_key();
  const Bio pem(BIO_new(BIO_s_secmem()));
  check(PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1 &&
        PEM_write_bio_X509(pem.get(), self_sign(key.get()).get()) == 1);
  char* text = nullptr;
  const auto length = static_cast<std::size_t>(BIO_get_mem_data(pem.get(), &text));
  write_private_file(file, bytes_of({text, length}), IfExists::kKeep);
}

template <class Encode, class Object>
Bytes der(Encode encode, Object* object) {
  Bytes bytes(static_cast<std::size_t>(std::max(0, encode(object, nullptr))));
  std::uint8_t* cursor = bytes.data();
  validate(!bytes.empty() && encode(object, &cursor) > 0, "the certificate cannot be encoded");
  return bytes;
}

Bytes key_number(const EVP_PKEY* key, const char* name) {
  BIGNUM* found = nullptr;
  validate(EVP_PKEY_get_bn_param(key, name, &found) == 1, "the certificate's key cannot be read");
  const OpensslPtr<BIGNUM, BN_free> number(found);
  Bytes bytes(static_cast<std::size_t>(BN_num_bytes(found)));
  BN_bn2bin(found, bytes.data());
  return bytes;
}

int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*user*/) { return -1; }

// Naming the form spares OpenSSL a search through all its decoders, a millisecond of every start.
EVP_PKEY* read_private_key(BIO* pem) {
  EVP_PKEY* key = nullptr;
  const OpensslPtr<OSSL_DECODER_CTX, OSSL_DECODER_CTX_free> decoder(OSSL_DECODER_CTX_new_for_pkey(
      &key, "PEM", "PrivateKeyInfo", "RSA", EVP_PKEY_KEYPAIR, nullptr, nullptr));
  if (decoder != nullptr) OSSL_DECODER_from_bio(decoder.get(), pem);
  return key;
}

}  // namespace

Identity Identity::load_or_create(const Path& pem_file) {
  std::optional<Bytes> pem = read_file_if_present(pem_file);
  if (!pem) {
    create_pem(pem_file);
    pem = read_file_if_present(pem_file).value_or(Bytes{});
  }
  const auto reader = [&] {
    return Bio(BIO_new_mem_buf(pem->empty() ? "" : text_of(*pem).data(), static_cast<int>(pem->size())));
  };
  Identity identity;
  identity.key_.reset(read_private_key(reader().get()), EVP_PKEY_free);
  identity.certificate_.reset(PEM_read_bio_X509(reader().get(), nullptr, no_password, nullptr), X509_free);
  OPENSSL_cleanse(pem->data(), pem->size());
  try {
    validate(identity.key_ && identity.certificate_ &&
                 X509_check_private_key(identity.certificate_.get(), identity.key_.get()) == 1,
             "it lacks a key and its certificate");
    validate(X509_verify(identity.certificate_.get(), identity.key_.get()) == 1,
             "its certificate is damaged");
    identity.id_ = read_credentials(identity.certificate_.get()).node;
  } catch (const InvalidData& error) {
    ERR_clear_error();
    throw Error(
        fmt::format("{} is not a Freshet identity ({}); restore it, or remove it to get a new node ID",
                    pem_file.native(), error.what()));
  }
  return identity;
}

void Identity::present_in(SSL_CTX* context) const {
  require(SSL_CTX_use_certificate(context, certificate_.get()) == 1 &&
              SSL_CTX_use_PrivateKey(context, key_.get()) == 1,
          "OpenSSL refused the identity");
}

bool has_acceptable_key(const X509* certificate) {
  const EVP_PKEY* key = certificate == nullptr ? nullptr : X509_get0_pubkey(certificate);
  std::size_t exponent = 0;  // Reading fails if it does not fit.
  return key != nullptr && EVP_PKEY_is_a(key, "RSA") == 1 && EVP_PKEY_get_bits(key) == kKeyBits &&
         EVP_PKEY_get_size_t_param(key, OSSL_PKEY_PARAM_RSA_E, &exponent) == 1;
}

Credentials read_credentials(X509* certificate) {
  validate(has_acceptable_key(certificate), "the certificate's key is not RSA-3072");
  EVP_PKEY* key = X509_get0_pubkey(certificate);
  const ASN1_BIT_STRING* signature = nullptr;
  X509_get0_signature(&signature, nullptr, certificate);
  const std::uint8_t* signature_bytes = ASN1_STRING_get0_data(signature);
  // The ID is of the key encoded afresh from its numbers, so that one key cannot be spelled as many IDs.
  return {{sha256(der(i2d_PUBKEY, key))},
          {.key = {key_number(key, OSSL_PKEY_PARAM_RSA_N), key_number(key, OSSL_PKEY_PARAM_RSA_E)},
           .message_digest = sha256(der(i2d_re_X509_tbs, certificate)),
           .signature = {signature_bytes, signature_bytes + ASN1_STRING_length(signature)}}};
}

}  // namespace freshet::net
