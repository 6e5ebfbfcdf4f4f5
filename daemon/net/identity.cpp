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

// With RSASSA-PSS, SHA-256 and 32 bytes of salt.
Certificate certify(EVP_PKEY* key, EVP_PKEY* issuer) {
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
  check(EVP_DigestSignInit(signer.get(), &settings, EVP_sha256(), nullptr, issuer) == 1 &&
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
        PEM_write_bio_X509(pem.get(), certify(key.get(), key.get()).get()) == 1);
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

// One DER value, of under 64 KiB.
Bytes der_value(std::uint8_t tag, std::initializer_list<ByteView> parts) {
  Bytes content;
  for (const ByteView part : parts) append(content, part);
  Bytes value(static_cast<std::size_t>(ASN1_object_size(0, static_cast<int>(content.size()), 0)) -
              content.size());
  std::uint8_t* cursor = value.data();
  ASN1_put_object(&cursor, tag == V_ASN1_SEQUENCE ? 1 : 0, static_cast<int>(content.size()), tag,
                  V_ASN1_UNIVERSAL);
  append(value, content);
  return value;
}

Bytes der_integer(ByteView number) { return der_value(V_ASN1_INTEGER, {Bytes(number.front() >> 7), number}); }

Bytes key_number(const EVP_PKEY* key, const char* name) {
  BIGNUM* found = nullptr;
  validate(EVP_PKEY_get_bn_param(key, name, &found) == 1, "its key is not RSA");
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
  const Certificate certificate(PEM_read_bio_X509(reader().get(), nullptr, no_password, nullptr));
  OPENSSL_cleanse(pem->data(), pem->size());
  try {
    EVP_PKEY* key = identity.key_.get();
    validate(key != nullptr && certificate && X509_check_private_key(certificate.get(), key) == 1,
             "it lacks a key and its certificate");
    validate(X509_verify(certificate.get(), key) == 1, "its certificate is damaged");
    identity.public_key_ = {key_number(key, OSSL_PKEY_PARAM_RSA_N), key_number(key, OSSL_PKEY_PARAM_RSA_E)};
    identity.id_ = node_id_of(identity.public_key_);
  } catch (const InvalidData& error) {
    ERR_clear_error();
    throw Error(
        fmt::format("{} is not a Freshet identity ({}); restore it, or remove it to get a new node ID",
                    pem_file.native(), error.what()));
  }
  return identity;
}

void Identity::present_in(SSL_CTX* context) const {
  const OpensslPtr<EVP_PKEY, EVP_PKEY_free> process_key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  require(process_key &&
              SSL_CTX_use_certificate(context, certify(process_key.get(), key_.get()).get()) == 1 &&
              SSL_CTX_use_PrivateKey(context, process_key.get()) == 1,
          "OpenSSL refused the identity");
}

// OpenSSL's own encoder takes a quarter of a millisecond, as long as half a handshake.
NodeId node_id_of(const RsaPublicKey& key) {
  const auto& [modulus, exponent] = key;
  validate(modulus.size() == kKeyBits / 8 && modulus.front() >= 0x80 && !exponent.empty() &&
               exponent.size() <= sizeof(std::uint64_t) && exponent.front() != 0,
           "its key is not RSA-3072 with a short exponent");
  const Bytes algorithm = from_hex("300d06092a864886f70d0101010500");  // rsaEncryption, RFC 3279.
  const Bytes numbers = der_value(V_ASN1_SEQUENCE, {der_integer(modulus), der_integer(exponent)});
  return {sha256(der_value(V_ASN1_SEQUENCE, {algorithm, der_value(V_ASN1_BIT_STRING, {Bytes(1), numbers})}))};
}

bool has_process_key(const X509* certificate) {
  const EVP_PKEY* key = certificate == nullptr ? nullptr : X509_get0_pubkey(certificate);
  return key != nullptr && EVP_PKEY_is_a(key, "EC") == 1 && EVP_PKEY_get_bits(key) == 256;
}

Digest process_key_of(const X509* certificate) {
  validate(has_process_key(certificate), "its certificate's key is not P-256");
  const ASN1_BIT_STRING* bits = X509_get0_pubkey_bitstr(certificate);
  return sha256({ASN1_STRING_get0_data(bits), static_cast<std::size_t>(ASN1_STRING_length(bits))});
}

PssJob read_signature(X509* certificate, RsaPublicKey issuer) {
  validate(has_process_key(certificate), "its certificate's key is not P-256");
  const ASN1_BIT_STRING* signature = nullptr;
  X509_get0_signature(&signature, nullptr, certificate);
  const std::uint8_t* signature_bytes = ASN1_STRING_get0_data(signature);
  return {.key = std::move(issuer),
          .message_digest = sha256(der(i2d_re_X509_tbs, certificate)),
          .signature = {signature_bytes, signature_bytes + ASN1_STRING_length(signature)}};
}

}  // namespace freshet::net
