#include "core/util/random.hpp"

#include <sodium.h>

namespace freshet {

void init_sodium() {
  static const bool ready = sodium_init() >= 0;
  require(ready, "libsodium failed to start");
}

void fill_secure_random(MutableBytes out) {
  init_sodium();
  randombytes_buf(out.data(), out.size());
}

Rng::Rng(const Key& key) : key_(key) { init_sodium(); }

Rng::Rng(std::uint64_t test_seed) : Rng(Key{}) { store_le(key_.data(), test_seed); }

void Rng::fill(MutableBytes out) {
  constexpr std::size_t kChaChaBlockBytes = 64;
  constexpr std::array<std::uint8_t, crypto_stream_chacha20_NONCEBYTES> kNonce{};
  while (!out.empty()) {
    if (used_ == stream_.size()) {
      stream_.fill(0);
      crypto_stream_chacha20_xor_ic(stream_.data(), stream_.data(), stream_.size(), kNonce.data(),
                                    next_block_, key_.data());
      next_block_ += stream_.size() / kChaChaBlockBytes;
      used_ = 0;
    }
    const std::size_t count = std::min(out.size(), stream_.size() - used_);
    std::memcpy(out.data(), stream_.data() + used_, count);
    used_ += count;
    out = out.subspan(count);
  }
}

}  // namespace freshet
