#include "tools/research/ciphers/primes.hpp"

#include <deque>

#include "tools/research/ciphers/openssl.hpp"

namespace freshet::crypt {
namespace {

// With random bases. FIPS 186-5, table B.1, asks for 5 at 1,024 bits and 4 from 1,536.
constexpr std::size_t kConfirmingRounds = 5;
// A tenth of the odd numbers have no smaller factor.
constexpr unsigned kSieveLimit = 1 << 16;

const std::vector<unsigned>& small_odd_primes() {
  static const std::vector<unsigned> primes = [] {
    std::vector<unsigned> found;
    std::vector<bool> composite(kSieveLimit);
    for (unsigned n = 3; n < kSieveLimit; n += 2) {
      if (composite[n]) continue;
      found.push_back(n);
      for (unsigned multiple = n * n; multiple < kSieveLimit; multiple += n) composite[multiple] = true;
    }
    return found;
  }();
  return primes;
}

// Those of `count` odd numbers from `start` on that may be primes for RSA.
std::deque<Bytes> sieve(const Number& start, std::size_t count) {
  std::vector<bool> struck(count);
  const auto strike = [&](unsigned modulus, unsigned residue) {
    const std::size_t gap = (modulus + residue - BN_mod_word(start.get(), modulus)) % modulus;
    for (std::size_t i = (gap % 2 == 0 ? gap : gap + modulus) / 2; i < count; i += modulus) struck[i] = true;
  };
  for (const unsigned prime : small_odd_primes()) strike(prime, 0);
  strike(kPublicExponent, 1);
  std::deque<Bytes> survivors;
  for (std::size_t i = 0; i < count; ++i) {
    if (!struck[i]) survivors.push_back(to_bytes(plus(start, static_cast<int>(2 * i))));
  }
  return survivors;
}

Bytes random_base(const Bytes& candidate, Rng& rng) {
  const Number minus_one = plus(to_number(candidate), -1);
  while (true) {
    Bytes base = rng.bytes(candidate.size());
    const Number value = to_number(base);
    if (BN_num_bits(value.get()) > 1 && BN_cmp(value.get(), minus_one.get()) < 0) return base;
  }
}

// For the first prime after a random start. Searches share nothing: two primes from one window would give
// away their product's factors.
class PrimeSearch {
 public:
  PrimeSearch(std::size_t bits, const Rng::Key& seed) : bits_(bits), starts_(seed) {}

  // Adds a trial to base 2 for each of the next candidates, and returns how many.
  std::size_t propose(std::size_t most, std::vector<PrimalityTrial>& trials) {
    while (candidates_.empty()) open_window();
    const std::size_t count = std::min(most, candidates_.size());
    for (std::size_t i = 0; i < count; ++i) trials.push_back({candidates_[i], {2}});
    return count;
  }

  void discard(std::size_t count) {
    candidates_.erase(candidates_.begin(), candidates_.begin() + static_cast<std::ptrdiff_t>(count));
  }

 private:
  // A window holds 4 / ln 2 primes on average, and none once in 300 times.
  void open_window() {
    Bytes start = starts_.bytes(bits_ / 8);
    start.front() |= 0xc0;
    start.back() |= 1;
    candidates_ = sieve(to_number(start), 2 * bits_);
    std::erase_if(candidates_, [&](const Bytes& candidate) { return candidate.size() > start.size(); });
  }

  std::size_t bits_;
  Rng starts_;
  std::deque<Bytes> candidates_;
};

struct Suspect {
  std::size_t search;
  Bytes candidate;
};

// Of each search that has no prime yet, the first of its next `width` candidates to pass base 2, if any does.
std::vector<Suspect> screen(ExtendedBackend& backend, std::span<PrimeSearch> searches,
                            std::span<const Bytes> primes, std::size_t width) {
  std::vector<PrimalityTrial> trials;
  std::vector<std::size_t> counts(searches.size());
  for (std::size_t i = 0; i < searches.size(); ++i) {
    if (primes[i].empty()) counts[i] = searches[i].propose(width, trials);
  }
  const std::vector<bool> passed = miller_rabin(backend, trials);
  std::vector<Suspect> suspects;
  for (std::size_t i = 0, first = 0; i < searches.size(); first += counts[i++]) {
    std::size_t failed = 0;
    while (failed < counts[i] && !passed[first + failed]) ++failed;
    if (failed < counts[i]) suspects.push_back({i, trials[first + failed].candidate});
    searches[i].discard(std::min(failed + 1, counts[i]));
  }
  return suspects;
}

void confirm(ExtendedBackend& backend, std::span<const Suspect> suspects, Rng& rng, std::span<Bytes> primes) {
  std::vector<PrimalityTrial> trials;
  for (const Suspect& suspect : suspects) {
    for (std::size_t round = 0; round < kConfirmingRounds; ++round) {
      trials.push_back({suspect.candidate, random_base(suspect.candidate, rng)});
    }
  }
  const std::vector<bool> passed = miller_rabin(backend, trials);
  auto verdicts = passed.begin();
  for (const Suspect& suspect : suspects) {
    const auto end = verdicts + kConfirmingRounds;
    if (std::find(verdicts, end, false) == end) primes[suspect.search] = suspect.candidate;
    verdicts = end;
  }
}

}  // namespace

// With n - 1 = 2^s d, a prime makes base^d either 1, or -1 after fewer than s squarings. Those are one on
// average, so they stay on the CPU.
std::vector<bool> miller_rabin(ExtendedBackend& backend, std::span<const PrimalityTrial> trials) {
  std::vector<ModExpJob> jobs;
  std::vector<int> twos;
  for (const PrimalityTrial& trial : trials) {
    const Number odd_part = plus(to_number(trial.candidate), -1);
    int count = 1;
    while (BN_is_bit_set(odd_part.get(), count) == 0) ++count;
    must(BN_rshift(odd_part.get(), odd_part.get(), count));
    jobs.push_back({trial.base, to_bytes(odd_part), trial.candidate});
    twos.push_back(count);
  }
  const std::vector<Bytes> powers = backend.mod_exp(jobs);
  const auto scratch = own<BN_CTX_free>(BN_CTX_new());
  std::vector<bool> passed(trials.size());
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const Number candidate = to_number(trials[i].candidate);
    const Number minus_one = plus(candidate, -1);
    const Number power = to_number(powers[i]);
    passed[i] = BN_is_one(power.get()) == 1 || BN_cmp(power.get(), minus_one.get()) == 0;
    for (int squarings = 1; squarings < twos[i] && !passed[i]; ++squarings) {
      must(BN_mod_sqr(power.get(), power.get(), candidate.get(), scratch.get()));
      passed[i] = BN_cmp(power.get(), minus_one.get()) == 0;
    }
  }
  return passed;
}

std::vector<Bytes> find_primes(ExtendedBackend& backend, std::size_t bits, std::size_t count, Rng& rng) {
  require(bits % 8 == 0 && bits >= 1024, "the number of rounds holds for primes of 1,024 bits or more");
  std::vector<PrimeSearch> searches;
  searches.reserve(count);
  for (std::size_t i = 0; i < count; ++i) searches.emplace_back(bits, rng.next<Rng::Key>());
  Rng bases(rng.next<Rng::Key>());
  // A GPU tests a whole window in the time of one candidate. A core should stop at the first prime.
  const std::size_t width = backend.name() == "gpu" ? SIZE_MAX : 1;
  std::vector<Bytes> primes(count);
  while (std::ranges::any_of(primes, &Bytes::empty)) {
    confirm(backend, screen(backend, searches, primes, width), bases, primes);
  }
  return primes;
}

}  // namespace freshet::crypt
