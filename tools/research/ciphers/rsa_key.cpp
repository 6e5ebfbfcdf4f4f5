#include "tools/research/ciphers/rsa_key.hpp"

#include <openssl/core_names.h>
#include <openssl/decoder.h>
#include <openssl/encoder.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/rsa.h>

#include "core/digest/sha256.hpp"
#include "daemon/base/text.hpp"
#include "tools/research/ciphers/openssl.hpp"
#include "tools/research/ciphers/primes.hpp"

namespace freshet::crypt {
namespace {

// The primes differ somewhere in this many of their highest bits.
constexpr int kDistinctBits = 100;

using NamedNumber = std::pair<const char*, const BIGNUM*>;

EVP_PKEY* assemble_pair(std::initializer_list<NamedNumber> numbers) {
  const auto builder = own<OSSL_PARAM_BLD_free>(OSSL_PARAM_BLD_new());
  for (const auto& [name, number] : numbers) must(OSSL_PARAM_BLD_push_BN(builder.get(), name, number));
  const auto parameters = own<OSSL_PARAM_free>(OSSL_PARAM_BLD_to_param(builder.get()));
  const auto context = own<EVP_PKEY_CTX_free>(EVP_PKEY_CTX_new_from_name(nullptr, "RSA", nullptr));
  EVP_PKEY* key = nullptr;
  must(EVP_PKEY_fromdata_init(context.get()));
  must(EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_KEYPAIR, parameters.get()));
  return key;
}

// Null if the key lacks it.
Number number_in(const EVP_PKEY* key, const char* name) {
  BIGNUM* number = nullptr;
  EVP_PKEY_get_bn_param(key, name, &number);
  return Number(number);
}

Bytes encode_key(const EVP_PKEY* key, int selection, const char* format, const char* structure) {
  const auto encoder =
      own<OSSL_ENCODER_CTX_free>(OSSL_ENCODER_CTX_new_for_pkey(key, selection, format, structure, nullptr));
  unsigned char* data = nullptr;
  std::size_t size = 0;
  must(OSSL_ENCODER_to_data(encoder.get(), &data, &size));
  Bytes encoded(data, data + size);
  OPENSSL_clear_free(data, size);
  return encoded;
}

}  // namespace

RsaKey::RsaKey(evp_pkey_st* key) : key_(key, EVP_PKEY_free) {}

RsaKey RsaKey::generate(ExtendedBackend& backend, std::size_t bits, Rng& rng) {
  require(bits >= kMinModulusBits && bits <= kMaxModulusBits && bits % 16 == 0, "a key has a usable size");
  while (true) {
    const std::vector<Bytes> primes = find_primes(backend, bits / 2, 2, rng);
    if (std::optional<RsaKey> key = from_primes(primes[0], primes[1])) return std::move(*key);
  }
}

std::optional<RsaKey> RsaKey::from_primes(ByteView p_bytes, ByteView q_bytes) {
  const auto scratch = own<BN_CTX_free>(BN_CTX_new());
  const auto compute = [&](auto operation, const Number& a, const Number& b) {
    Number result = to_number();
    require(static_cast<bool>(operation(result.get(), a.get(), b.get(), scratch.get())),
            "the primes are fit for RSA");
    return result;
  };
  const auto quotient = [](BIGNUM* to, auto... rest) { return BN_div(to, nullptr, rest...); };
  const Number p = to_number(p_bytes);
  const Number q = to_number(q_bytes);
  const int prime_bits = BN_num_bits(p.get());
  const Number gap = to_number();
  must(BN_sub(gap.get(), p.get(), q.get()));
  if (BN_num_bits(gap.get()) <= prime_bits - kDistinctBits + 1) return std::nullopt;

  const Number p_order = plus(p, -1);
  const Number q_order = plus(q, -1);
  const Number lambda =
      compute(quotient, compute(BN_mul, p_order, q_order), compute(BN_gcd, p_order, q_order));
  const Number e = plus(to_number(), kPublicExponent);
  const Number d = compute(BN_mod_inverse, e, lambda);
  if (BN_num_bits(d.get()) <= prime_bits) return std::nullopt;
  return RsaKey(assemble_pair({{OSSL_PKEY_PARAM_RSA_N, compute(BN_mul, p, q).get()},
                               {OSSL_PKEY_PARAM_RSA_E, e.get()},
                               {OSSL_PKEY_PARAM_RSA_D, d.get()},
                               {OSSL_PKEY_PARAM_RSA_FACTOR1, p.get()},
                               {OSSL_PKEY_PARAM_RSA_FACTOR2, q.get()},
                               {OSSL_PKEY_PARAM_RSA_EXPONENT1, compute(BN_nnmod, d, p_order).get()},
                               {OSSL_PKEY_PARAM_RSA_EXPONENT2, compute(BN_nnmod, d, q_order).get()},
                               {OSSL_PKEY_PARAM_RSA_COEFFICIENT1, compute(BN_mod_inverse, q, p).get()}}));
}

RsaKey RsaKey::parse(ByteView encoded, std::string_view name) {
  EVP_PKEY* decoded = nullptr;
  const auto decoder = own<OSSL_DECODER_CTX_free>(
      OSSL_DECODER_CTX_new_for_pkey(&decoded, nullptr, nullptr, "RSA", 0, nullptr, nullptr));
  const unsigned char* data = encoded.data();
  std::size_t size = encoded.size();
  if (size == 0 || OSSL_DECODER_from_data(decoder.get(), &data, &size) != 1) {
    throw InvalidData(
        fmt::format("{} is not an RSA key, or has a passphrase; make one with `crypt keygen`, or pipe it "
                    "through `openssl pkey`",
                    name));
  }
  RsaKey key(decoded);
  const std::size_t bits = EVP_PKEY_get_bits(decoded);
  if (bits < kMinModulusBits || bits > kMaxModulusBits) {
    throw InvalidData(fmt::format("{} is a key of {} bits; use one of {} to {}", name, bits, kMinModulusBits,
                                  kMaxModulusBits));
  }
  return key;
}

bool RsaKey::is_private() const { return number_in(key_.get(), OSSL_PKEY_PARAM_RSA_D) != nullptr; }

RsaPublicKey RsaKey::public_key() const {
  return {to_bytes(number_in(key_.get(), OSSL_PKEY_PARAM_RSA_N)),
          to_bytes(number_in(key_.get(), OSSL_PKEY_PARAM_RSA_E))};
}

Digest RsaKey::fingerprint() const {
  return sha256(encode_key(key_.get(), EVP_PKEY_PUBLIC_KEY, "DER", "SubjectPublicKeyInfo"));
}

Bytes RsaKey::public_pem() const {
  return encode_key(key_.get(), EVP_PKEY_PUBLIC_KEY, "PEM", "SubjectPublicKeyInfo");
}

Bytes RsaKey::private_pem() const {
  return encode_key(key_.get(), EVP_PKEY_KEYPAIR, "PEM", "PrivateKeyInfo");
}

bool RsaKey::is_valid_pair() const {
  return EVP_PKEY_check(own<EVP_PKEY_CTX_free>(EVP_PKEY_CTX_new(key_.get(), nullptr)).get()) == 1;
}

std::optional<Bytes> RsaKey::decrypt_oaep(ByteView ciphertext) const {
  const auto context = own<EVP_PKEY_CTX_free>(EVP_PKEY_CTX_new(key_.get(), nullptr));
  must(EVP_PKEY_decrypt_init(context.get()));
  must(EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_OAEP_PADDING));
  must(EVP_PKEY_CTX_set_rsa_oaep_md(context.get(), EVP_sha256()));
  must(EVP_PKEY_CTX_set_rsa_mgf1_md(context.get(), EVP_sha256()));
  Bytes message(EVP_PKEY_get_size(key_.get()));
  std::size_t size = message.size();
  if (EVP_PKEY_decrypt(context.get(), message.data(), &size, ciphertext.data(), ciphertext.size()) != 1) {
    return std::nullopt;
  }
  message.resize(size);
  return message;
}

}  // namespace freshet::crypt
