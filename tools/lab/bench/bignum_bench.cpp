#include <gmpxx.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/rsa.h>

#include "core/backend/cpu_backend.hpp"
#include "gpu/device/stream_context.hpp"
#include "tools/lab/bench/benchmarks.hpp"
#include "tools/lab/bench/montgomery_kernel.hpp"

namespace freshet::bench {
namespace {

constexpr std::size_t kCpuJobs = 32;
constexpr std::size_t kCheckedJobs = 64;
constexpr int kBigEndian = 1;

mpz_class integer(ByteView bytes, int order = kBigEndian) {
  mpz_class value;
  mpz_import(value.get_mpz_t(), bytes.size(), order, 1, 0, 0, bytes.data());
  return value;
}

mpz_class gmp_power(const mpz_class& base, const mpz_class& exponent, const mpz_class& modulus) {
  mpz_class power;
  mpz_powm(power.get_mpz_t(), base.get_mpz_t(), exponent.get_mpz_t(), modulus.get_mpz_t());
  return power;
}

// The rate of a whole batch and, on a GPU, its ratio to one core and the latency of small batches.
template <class Job>
void report_batches(Run& run, const std::string& variant, const std::vector<Job>& jobs,
                    double (*seconds_for)(ExtendedBackend&, std::span<const Job>)) {
  const auto rate = [&](ExtendedBackend& backend, std::size_t count) {
    return static_cast<double>(count) / seconds_for(backend, std::span(jobs).first(count));
  };
  Figure figure{.value = rate(run.backend(), jobs.size()), .unit = "/s", .variant = variant};
  if (!run.on_gpu()) return run.report(figure);
  CpuBackend cpu;
  // Its exponentiation is OpenSSL's, but the padding is ours, and no Montgomery context is kept for a key.
  figure.peer = {"Freshet's CPU backend", rate(cpu, kCpuJobs)};
  run.report(figure);
  for (const std::size_t count : {1, 32, 128}) {
    run.report({.value = 1e3 * seconds_for(run.backend(), std::span(jobs).first(count)),
                .unit = "ms",
                .variant = variant + ".batch" + std::to_string(count)});
  }
}

// GMP checks a sample that is spread over the batch: all of it would take minutes.
double seconds_to_exponentiate(ExtendedBackend& backend, std::span<const ModExpJob> jobs) {
  std::vector<Bytes> powers;
  const double seconds = median_seconds([&] { powers = backend.mod_exp(jobs); });
  for (std::size_t i = 0; i < jobs.size(); i += jobs.size() / kCheckedJobs + 1) {
    expect(integer(powers[i]) ==
               gmp_power(integer(jobs[i].base), integer(jobs[i].exponent), integer(jobs[i].modulus)),
           "powers");
  }
  return seconds;
}

// Every job has a base, an exponent and a modulus of its own.
void modexp2048(Run& run) {
  constexpr std::size_t kBytes = 256;
  std::vector<ModExpJob> jobs(run.on_gpu() ? 65536 : kCpuJobs);
  for (ModExpJob& job : jobs) {
    job = {run.rng().bytes(kBytes), run.rng().bytes(kBytes), run.rng().bytes(kBytes)};
    job.exponent.front() |= 0x80;
    job.modulus.front() |= 0x80;
    job.modulus.back() |= 1;
  }
  report_batches(run, "", jobs, seconds_to_exponentiate);
}

// Signatures of random digests by a new key.
std::vector<PssJob> sign_digests(std::size_t bits, std::size_t count, Rng& rng) {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", bits), EVP_PKEY_free);
  const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> signer(
      EVP_PKEY_CTX_new(key.get(), nullptr), EVP_PKEY_CTX_free);
  BIGNUM* modulus = nullptr;
  require(signer && EVP_PKEY_sign_init(signer.get()) == 1 &&
              EVP_PKEY_CTX_set_rsa_padding(signer.get(), RSA_PKCS1_PSS_PADDING) == 1 &&
              EVP_PKEY_CTX_set_signature_md(signer.get(), EVP_sha256()) == 1 &&
              EVP_PKEY_CTX_set_rsa_pss_saltlen(signer.get(), RSA_PSS_SALTLEN_DIGEST) == 1 &&
              EVP_PKEY_get_bn_param(key.get(), OSSL_PKEY_PARAM_RSA_N, &modulus) == 1,
          "OpenSSL lacks RSA-PSS");
  RsaPublicKey public_key{Bytes(BN_num_bytes(modulus)), {1, 0, 1}};
  BN_bn2bin(modulus, public_key.modulus.data());
  BN_free(modulus);

  std::vector<PssJob> jobs(count, {.key = public_key, .signature = Bytes(public_key.modulus.size())});
  for (PssJob& job : jobs) {
    job.message_digest = rng.next<Digest>();
    std::size_t size = job.signature.size();
    require(EVP_PKEY_sign(signer.get(), job.signature.data(), &size, job.message_digest.data(),
                          sizeof(Digest)) == 1,
            "signing failed");
  }
  return jobs;
}

constexpr std::size_t kForgedJob = 7;

double seconds_to_verify(ExtendedBackend& backend, std::span<const PssJob> jobs) {
  std::vector<bool> verdicts;
  const double seconds = median_seconds([&] { verdicts = backend.verify_pss(jobs); });
  for (std::size_t i = 0; i < jobs.size(); ++i) expect(verdicts[i] == (i != kForgedJob), "verdicts");
  return seconds;
}

// Signing is slow, so signatures repeat. Neither backend carries anything over from one job to the next.
void rsa_verify(Run& run) {
  for (const std::size_t bits : {2048, 3072}) {
    const std::vector<PssJob> distinct = sign_digests(bits, kCpuJobs, run.rng());
    std::vector<PssJob> jobs(run.on_gpu() ? 16384 : kCpuJobs);
    for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i] = distinct[i % distinct.size()];
    jobs[kForgedJob].signature.back() ^= 1;
    report_batches(run, "." + std::to_string(bits), jobs, seconds_to_verify);
  }
}

#ifdef FRESHET_HAVE_CUDA
mpz_class integer(const PaperNumber& number) {
  return integer(std::bit_cast<std::array<std::uint8_t, sizeof number>>(number), -kBigEndian);
}

void paper_montgomery(Run& run) {
  constexpr int kChainLength = 256;
  const auto device = std::make_shared<gpu::Device>(run.device(), BackendOptions().memory_bytes);
  const std::size_t count = device->gpu().multiprocessors * 1536;  // Whole waves of either kernel.
  auto modulus = run.rng().next<PaperNumber>();
  modulus[0] |= 1;
  modulus[kPaperLimbs - 1] |= 1U << (kLimbBits - 1);
  std::vector<PaperNumber> operands(count + 1);  // Each chain's factor is the next one's start.
  for (PaperNumber& operand : operands) operand = shifted_right(run.rng().next<PaperNumber>(), 1);

  gpu::StreamContext lane(*device);
  const PaperNumber* starts = lane.upload(operands);
  const ProductChains chains{
      Modulus<kPaperLimbs>::of(modulus), static_cast<unsigned>(count), kChainLength, starts, starts + 1,
      lane.scratch<PaperNumber>(count)};
  const mpz_class m = integer(modulus);
  const mpz_class over_radix = gmp_power(2, -kLimbBits * kPaperLimbs, m);
  const auto billions_a_second = [&](MontgomeryMethod method) {
    const double seconds = median_seconds([&] {
      launch_product_chains(lane.stream(), method, chains);
      lane.wait();
    });
    std::vector<PaperNumber> ends(count);
    lane.copy(ends.data(), chains.ends, count * sizeof(PaperNumber));
    lane.wait();
    for (std::size_t i = 0; i < count; i += count / kCheckedJobs + 1) {
      const mpz_class factors = gmp_power(integer(operands[i + 1]) * over_radix, kChainLength, m);
      expect(integer(ends[i]) == integer(operands[i]) * factors % m, "Montgomery products");
    }
    return static_cast<double>(count) * kChainLength / 1e9 / seconds;
  };
  const Peer cios{"CIOS", billions_a_second(MontgomeryMethod::kCios)};
  run.report({.value = cios.value, .unit = "G/s", .variant = ".cios"});
  run.report({billions_a_second(MontgomeryMethod::kKaratsuba), cios, "G/s", ".karatsuba"});
}
#else
void paper_montgomery(Run&) { throw Error("this build has no GPU code; build with CUDA"); }
#endif

}  // namespace

Benchmarks bignum_benchmarks() {
  return {
      {"modexp2048", modexp2048}, {"rsa.verify", rsa_verify}, {"paper.montgomery", paper_montgomery, true}};
}

}  // namespace freshet::bench
