#include "core/cipher/record_cipher.hpp"

#include <memory>

#include <openssl/evp.h>

#include "core/cipher/gcm_vaes.hpp"
#include "core/digest/sha256.hpp"

namespace freshet {
namespace {

using Direction = detail::GcmDirection;

void check(int status) { require(status == 1, "AES-256-GCM failed"); }

// Runs everything but the tag, on this thread's context.
EVP_CIPHER_CTX* crypt(Direction direction, const RecordKey& key, const RecordNonce& nonce, ByteView header,
                      ByteView in, std::uint8_t* out) {
  static const EVP_CIPHER* const cipher = EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr);
  thread_local const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context(EVP_CIPHER_CTX_new(),
                                                                                        EVP_CIPHER_CTX_free);
  const bool fresh = EVP_CIPHER_CTX_get0_cipher(context.get()) == nullptr;
  check(EVP_CipherInit_ex(context.get(), fresh ? cipher : nullptr, nullptr, key.data(), nonce.data(),
                          static_cast<int>(direction)));
  int written = 0;
  if (!header.empty()) {
    check(EVP_CipherUpdate(context.get(), nullptr, &written, header.data(), static_cast<int>(header.size())));
  }
  if (!in.empty())
    check(EVP_CipherUpdate(context.get(), out, &written, in.data(), static_cast<int>(in.size())));
  return context.get();
}

#ifdef __x86_64__
auto* vaes_kernel(Isa isa) { return isa >= Isa::kAvx512Bw ? detail::gcm_vaes<512> : detail::gcm_vaes<256>; }
#endif

}  // namespace

void gcm_seal(const RecordKey& key, const RecordNonce& nonce, ByteView header, ByteView plain,
              MutableBytes sealed, [[maybe_unused]] Isa isa) {
  require(sealed.size() == plain.size() + kRecordTagBytes, "a sealed record has room for its tag");
  std::uint8_t* tag = &sealed[plain.size()];
#ifdef __x86_64__
  if (isa != Isa::kPortable && cpu_has_vaes()) {
    std::ranges::copy(vaes_kernel(isa)(Direction::kSeal, key, nonce, header, plain, sealed.data()), tag);
    return;
  }
#endif
  EVP_CIPHER_CTX* context = crypt(Direction::kSeal, key, nonce, header, plain, sealed.data());
  int written = 0;
  check(EVP_CipherFinal_ex(context, tag, &written));
  check(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, kRecordTagBytes, tag));
}

bool gcm_open(const RecordKey& key, const RecordNonce& nonce, ByteView header, ByteView sealed,
              MutableBytes plain, [[maybe_unused]] Isa isa) {
  require(sealed.size() == plain.size() + kRecordTagBytes, "a sealed record ends with its tag");
  const ByteView ciphertext = sealed.first(plain.size());
  auto tag = load_le<RecordTag>(&sealed[plain.size()]);
#ifdef __x86_64__
  if (isa != Isa::kPortable && cpu_has_vaes()) {
    return constant_time_equal(
        tag, vaes_kernel(isa)(Direction::kOpen, key, nonce, header, ciphertext, plain.data()));
  }
#endif
  EVP_CIPHER_CTX* context = crypt(Direction::kOpen, key, nonce, header, ciphertext, plain.data());
  check(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, kRecordTagBytes, tag.data()));
  int written = 0;
  return EVP_CipherFinal_ex(context, tag.data(), &written) == 1;
}

}  // namespace freshet
