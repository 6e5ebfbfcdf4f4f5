#include <chrono>

#include <openssl/evp.h>
#include <openssl/rsa.h>
#include <sodium.h>

#include "daemon/base/text.hpp"
#include "gpu/device/stream_context.hpp"
#include "tools/lab/bench/benchmarks.hpp"
#include "tools/research/ciphers/engine.hpp"
#include "tools/research/ciphers/openssl.hpp"
#include "tools/research/ciphers/rsa_key.hpp"

namespace freshet::bench {
namespace {

using crypt::Direction;

// Random input and room for its output: in pinned memory, if there is a GPU.
class CipherBench {
 public:
  explicit CipherBench(Run& run)
      : run_(run),
        device_(run.on_gpu() ? gpu::open_device({.device = run.device()}) : nullptr),
        input_(run.backend().allocate(device_ ? kGpuBytes : kCoreBytes)),
        output_(run.backend().allocate(input_.bytes.size())) {
    randombytes_buf_deterministic(input_.bytes.data(), input_.bytes.size(),
                                  run.rng().next<Rng::Key>().data());
  }

  void beside_openssl(const char* name, Direction direction) {
    const crypt::Cipher cipher = random_cipher(name, direction);
    Figure figure{.value = core_rate(cipher),
                  .variant = fmt::format(".{}{}", name, direction == Direction::kDecrypt ? ".decrypt" : "")};
    if (device_ && !cipher.is_serial()) {
      figure.peer = {"OpenSSL", figure.value};
      figure.value = gpu_rate(cipher, kGpuBytes);
    }
    run_.report(figure);
  }

#ifdef FRESHET_HAVE_CUDA
  // In one call, and in the batches that a file is read in.
  void beside_the_link() {
    const crypt::Cipher cipher = random_cipher("aes-256-ctr", Direction::kEncrypt);
    const Peer link{"pinned two-way copy", two_way_copy_rate()};
    run_.report({.value = gpu_rate(cipher, kGpuBytes), .peer = link});
    run_.report({.value = gpu_rate(cipher, crypt::make_engine(cipher, device_)->batch_bytes()),
                 .peer = link,
                 .variant = ".batches"});
  }
#endif

 private:
  static constexpr std::size_t kGpuBytes = std::size_t{512} << 20;
  static constexpr std::size_t kCoreBytes = std::size_t{1} << 20;  // It stays in the core's cache.

  crypt::Cipher random_cipher(const char* name, Direction direction) {
    const crypt::CipherKind kind = crypt::find_cipher(name);
    return {kind, direction, run_.rng().bytes(kind.key_bytes), run_.rng().bytes(kind.iv_bytes())};
  }

  double core_rate(const crypt::Cipher& cipher) {
    const ByteView input = input_.bytes.first(kCoreBytes);
    Bytes output(kCoreBytes);
    const double rate = median_gb_per_second(
        kCoreBytes, [&] { crypt::make_engine(cipher, nullptr)->transform(input, output); });
    crypt::Cipher inverse = cipher;
    inverse.direction = cipher.direction == Direction::kEncrypt ? Direction::kDecrypt : Direction::kEncrypt;
    crypt::make_engine(inverse, nullptr)->transform(output, output);
    expect(std::ranges::equal(output, input), "ciphertext");
    return rate;
  }

  double gpu_rate(const crypt::Cipher& cipher, std::size_t call_bytes) {
    std::ranges::fill(output_.bytes, 0);
    const double rate = median_gb_per_second(kGpuBytes, [&] {
      const auto engine = crypt::make_engine(cipher, device_);
      for (std::size_t at = 0; at < kGpuBytes; at += call_bytes) {
        engine->transform(input_.bytes.subspan(at, call_bytes), output_.bytes.subspan(at, call_bytes));
      }
    });
    check_output(cipher);
    return rate;
  }

  // OpenSSL checks all of AES, and of DES the start of every MiB: all of that would take many seconds.
  void check_output(crypt::Cipher cipher) const {
    const bool sampled = cipher.kind.algorithm == crypt::Algorithm::kDes;
    Bytes expected(sampled ? 4096 : kCoreBytes);
    auto oracle = crypt::make_engine(cipher, nullptr);
    for (std::size_t at = 0; at < kGpuBytes; at += kCoreBytes) {
      if (sampled && at != 0) {
        std::ranges::copy(input_.bytes.first(at).last(cipher.iv.size()), cipher.iv.begin());
        oracle = crypt::make_engine(cipher, nullptr);
      }
      oracle->transform(input_.bytes.subspan(at, expected.size()), expected);
      expect(std::memcmp(expected.data(), &output_.bytes[at], expected.size()) == 0, "ciphertext");
    }
  }

#ifdef FRESHET_HAVE_CUDA
  // Each way, with both ways busy and neither waiting for the other, at the best of several sizes of copy.
  double two_way_copy_rate() {
    gpu::StreamContext up(*device_);
    gpu::StreamContext down(*device_);
    auto* const target = up.scratch<std::uint8_t>(kGpuBytes);
    auto* const source = down.scratch<std::uint8_t>(kGpuBytes);
    down.copy(source, input_.bytes.data(), kGpuBytes);
    double best = 0;
    for (const std::size_t size : {kGpuBytes, kGpuBytes / 16, kGpuBytes / 128}) {
      const auto copy_both_ways = [&] {
        for (std::size_t at = 0; at < kGpuBytes; at += size) {
          up.copy(target + at, &input_.bytes[at], size);
          down.copy(&output_.bytes[at], source + at, size);
        }
        up.wait();
        down.wait();
      };
      best = std::max(best, median_gb_per_second(kGpuBytes, copy_both_ways));
    }
    return best;
  }
#endif

  Run& run_;
  std::shared_ptr<gpu::Device> device_;
  PayloadDraft input_;
  PayloadDraft output_;
};

// Single DES is left out: its twin runs as triple DES, which would flatter the GPU.
void cipher_modes(Run& run) {
  CipherBench bench(run);
  for (const char* name : {"aes-128-ctr", "aes-192-ctr", "aes-256-ctr", "aes-256-ecb", "aes-256-cbc",
                           "des-ede3-ecb", "des-ede3-cbc"}) {
    bench.beside_openssl(name, Direction::kEncrypt);
  }
  for (const char* name : {"aes-256-ecb", "aes-256-cbc", "des-ede3-cbc"}) {
    bench.beside_openssl(name, Direction::kDecrypt);
  }
}

// The search for primes takes a random time, so this needs more samples than median_seconds() may take.
double median_keys_per_second(const std::function<void()>& generate) {
  std::array<double, 15> rates{};
  for (double& rate : rates) {
    const auto start = std::chrono::steady_clock::now();
    generate();
    rate = 1 / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(rates);
  return rates[rates.size() / 2];
}

template <std::size_t Bits>
void rsa_keygen(Run& run) {
  std::optional<crypt::RsaKey> key;
  const double rate =
      median_keys_per_second([&] { key = crypt::RsaKey::generate(run.backend(), Bits, run.rng()); });
  expect(key->is_valid_pair(), "keys");
  const double openssl = median_keys_per_second([] { crypt::own<EVP_PKEY_free>(EVP_RSA_gen(Bits)); });
  run.report({.value = rate, .peer = Peer{"OpenSSL", openssl}, .unit = "/s"});
}

}  // namespace

Benchmarks crypt_benchmarks() {
  return {
#ifdef FRESHET_HAVE_CUDA
      {"crypt.ctr", [](Run& run) { CipherBench(run).beside_the_link(); }, true},
#endif
      {"crypt.modes", cipher_modes},
      {"crypt.keygen2048", rsa_keygen<2048>},
      {"crypt.keygen3072", rsa_keygen<3072>}};
}

}  // namespace freshet::bench
