// Gentry-Halevi, in operations a second. On a GPU each figure has GMP on one core as its peer, and each
// operation starts and ends in host memory.
#include <chrono>

#include "tools/lab/bench/benchmarks.hpp"
#include "tools/research/fhe/adder.hpp"
#include "tools/research/fhe/keygen.hpp"
#include "tools/research/fhe/multiplier.hpp"

namespace freshet::bench {
namespace {

using fhe::Integer;

std::unique_ptr<fhe::Machine> open_fhe_machine(const Run& run) {
  return fhe::choose_machine({.kind = BackendKind::kGpu, .device = run.device()});
}

// For work that takes seconds, where a warm-up would change nothing.
double median_of_three_seconds(const std::function<void()>& work) {
  std::array<double, 3> samples{};
  for (double& sample : samples) {
    const auto start = std::chrono::steady_clock::now();
    work();
    sample = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(samples);
  return samples[1];
}

void report_rate(const Run& run, const char* variant, double seconds,
                 std::optional<double> gmp_seconds = {}) {
  Figure figure{.value = 1 / seconds, .unit = "/s", .variant = variant};
  if (gmp_seconds) figure.peer = Peer{"GMP", 1 / *gmp_seconds};
  run.report(figure);
}

void fhe_multiply(Run& run) {
  constexpr unsigned kLongWords = fhe::LongProduct::kMaxWords;
  const Integer a = fhe::random_bits(std::size_t{kLongWords} * fhe::kWordBits, run.rng());
  const Integer b = fhe::random_bits(std::size_t{kLongWords} * fhe::kWordBits, run.rng());
  Integer expected;
  const double gmp_seconds = median_seconds([&] { expected = a * b; });
  if (!run.on_gpu()) {
    const Integer prime = fhe::field::kPrime;
    expect(expected % prime == a % prime * (b % prime) % prime, "products");
    report_rate(run, "", gmp_seconds);
    return;
  }
  const auto gpu = open_fhe_machine(run);
  fhe::LongProduct product(*gpu, kLongWords);
  fhe::to_words(a, product.left());
  fhe::to_words(b, product.right());
  std::span<const fhe::Word> result;
  const double host_to_host = median_seconds([&] { result = product.multiply(); });
  expect(fhe::from_words(result) == expected, "products");
  report_rate(run, "", host_to_host, gmp_seconds);
  const double on_gpu = median_seconds([&] { product.repeat_on_gpu(); });
  expect(fhe::from_words(product.fetch()) == expected, "products");
  report_rate(run, ".on_card", on_gpu, gmp_seconds);
}

void measure_adder(Run& run, fhe::Evaluator& evaluator) {
  const auto a = static_cast<unsigned>(run.rng().below(256));
  const auto b = static_cast<unsigned>(run.rng().below(256));
  const fhe::EncryptedNumber left = fhe::encrypt_number(evaluator, a, 8, run.rng());
  const fhe::EncryptedNumber right = fhe::encrypt_number(evaluator, b, 8, run.rng());
  fhe::EncryptedNumber sum;
  const double seconds = median_seconds([&] { sum = fhe::add_numbers(evaluator, left, right); });
  expect(fhe::decrypt_number(evaluator, sum) == a + b, "sums");
  report_rate(run, ".adder8", seconds);
}

void measure_scheme(Run& run, fhe::Parameters parameters) {
  const auto on_gpu = [&](const fhe::Keys& keys) {
    return fhe::make_ntt_evaluator(keys, open_fhe_machine(run));
  };
  const fhe::Keys keys = fhe::generate_keys(
      parameters, run.rng(), run.on_gpu() ? fhe::MakeEvaluator(on_gpu) : fhe::make_gmp_evaluator);
  const auto gmp = fhe::make_gmp_evaluator(keys);
  const auto gpu = run.on_gpu() ? on_gpu(keys) : nullptr;

  // Each operation here yields a ciphertext of 1, or 1 itself.
  const auto compare = [&](const char* variant, const std::function<Integer(fhe::Evaluator&)>& operation,
                           double (*time_gmp)(const std::function<void()>&) = median_seconds) {
    Integer expected;
    const double gmp_seconds = time_gmp([&] { expected = operation(*gmp); });
    expect(expected == 1 || gmp->decrypt(expected), "bits");
    if (gpu) {
      Integer result;
      const double seconds = median_seconds([&] { result = operation(*gpu); });
      expect(result == expected, "ciphertexts");
      report_rate(run, variant, seconds, gmp_seconds);
    } else {
      report_rate(run, variant, gmp_seconds);
    }
    return expected;
  };

  // GMP's time follows the count of noise terms, so take the mean count.
  fhe::Plaintext one{};
  while (one.noise.size() != parameters.mean_noise_terms())
    one = fhe::Plaintext::draw(true, parameters, run.rng());
  const Integer fresh =
      compare(".encrypt", [&](fhe::Evaluator& on) { return on.encrypt({&one, 1}).front(); });
  compare(".decrypt", [&](fhe::Evaluator& on) { return Integer(on.decrypt(fresh) ? 1 : 0); });
  const Integer other = fhe::encrypt_bit(*gmp, true, run.rng()).residue;
  const Integer product = compare(".and", [&](fhe::Evaluator& on) { return on.multiply(fresh, other); });
  compare(".recrypt", [&](fhe::Evaluator& on) { return on.recrypt(product); }, median_of_three_seconds);
  if (gpu) measure_adder(run, *gpu);
}

}  // namespace

Benchmarks fhe_benchmarks() {
  return {{"fhe.multiply", fhe_multiply},
          {"fhe.512", [](Run& run) { measure_scheme(run, {512}); }},
          {"fhe.2048", [](Run& run) { measure_scheme(run, {2048}); }}};
}

}  // namespace freshet::bench
