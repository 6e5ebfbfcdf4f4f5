#include "tools/research/ciphers/engine.hpp"

#include <openssl/evp.h>

#include "tools/research/ciphers/gpu_engine.hpp"
#include "tools/research/ciphers/openssl.hpp"

namespace freshet::crypt {
namespace {

// Single DES is triple DES with one key thrice, which OpenSSL has without its legacy provider.
Cipher as_triple_des(Cipher cipher) {
  cipher.kind = find_cipher(cipher.kind.mode == Mode::kEcb ? "des-ede3-ecb" : "des-ede3-cbc");
  const Bytes given = cipher.key;
  while (cipher.key.size() < cipher.kind.key_bytes) append(cipher.key, given);
  return cipher;
}

class OpenSslEngine final : public Engine {
 public:
  explicit OpenSslEngine(const Cipher& cipher) {
    const std::string name(cipher.kind.name);
    const OpensslPtr<EVP_CIPHER, EVP_CIPHER_free> method(EVP_CIPHER_fetch(nullptr, name.c_str(), nullptr));
    if (!method)
      throw Error(fmt::format("this machine's OpenSSL refuses {}; enable its default provider", name));
    must(EVP_CipherInit_ex(context_.get(), method.get(), nullptr, cipher.key.data(), cipher.iv.data(),
                           cipher.direction == Direction::kEncrypt ? 1 : 0));
    must(EVP_CIPHER_CTX_set_padding(context_.get(), 0));
  }

  [[nodiscard]] std::size_t batch_bytes() const override { return std::size_t{1} << 20; }
  PayloadDraft allocate(std::size_t size) override { return allocate_host_payload(size); }

  void transform(ByteView input, MutableBytes output) override {
    require(input.size() == output.size(), "a cipher keeps the length");
    for (std::size_t done = 0; done < input.size(); done += batch_bytes()) {
      const int size = static_cast<int>(std::min(batch_bytes(), input.size() - done));
      int written = 0;
      must(EVP_CipherUpdate(context_.get(), &output[done], &written, &input[done], size));
      require(written == size, "a block cipher is given whole blocks");
    }
  }

 private:
  OpensslPtr<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> context_ = own<EVP_CIPHER_CTX_free>(EVP_CIPHER_CTX_new());
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Cipher& cipher,
                                    [[maybe_unused]] const std::shared_ptr<gpu::Device>& device) {
  require(cipher.key.size() == cipher.kind.key_bytes && cipher.iv.size() == cipher.kind.iv_bytes(),
          "a key and an IV fit their cipher");
#ifdef FRESHET_HAVE_CUDA
  if (device && !cipher.is_serial()) return make_gpu_engine(cipher, device);
#endif
  return std::make_unique<OpenSslEngine>(cipher.kind.algorithm == Algorithm::kDes ? as_triple_des(cipher)
                                                                                  : cipher);
}

}  // namespace freshet::crypt
