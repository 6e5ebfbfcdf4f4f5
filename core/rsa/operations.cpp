#include "core/rsa/operations.hpp"

#include <bit>

#include "core/rsa/padding.hpp"

namespace freshet::rsa {
namespace {

ByteView trimmed(ByteView number) {
  return {std::ranges::find_if(number, [](std::uint8_t byte) { return byte != 0; }), number.end()};
}

Power power_of(ByteView base, ByteView exponent, ByteView modulus) {
  return {trimmed(base), trimmed(exponent), trimmed(modulus)};
}

bool is_odd(ByteView number) { return !number.empty() && number.back() % 2 == 1; }

bool has_usable_modulus(const Power& power) {
  return is_odd(power.modulus) && bit_length(power.modulus) <= kMaxModulusBits;
}

bool has_usable_key(const Power& power) {
  const std::size_t exponent_bits = bit_length(power.exponent);
  return has_usable_modulus(power) && is_odd(power.exponent) && exponent_bits > 1 &&
         exponent_bits <= kMaxPublicExponentBits;
}

}  // namespace

std::size_t bit_length(ByteView number) {
  return number.empty() ? 0 : 8 * number.size() - std::countl_zero(number.front());
}

std::vector<bool> verify_pss(std::span<const PssJob> jobs, const Exponentiate& exponentiate) {
  std::vector<bool> verdicts(jobs.size());
  std::vector<Power> powers;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Bytes& signature = jobs[i].signature;
    const Power power = power_of(signature, jobs[i].key.exponent, jobs[i].key.modulus);
    verdicts[i] = has_usable_key(power) && signature.size() == power.modulus.size() &&
                  std::ranges::lexicographical_compare(signature, power.modulus);
    if (verdicts[i]) powers.push_back(power);
  }
  std::vector<Bytes> encodings = exponentiate(powers);
  for (std::size_t i = 0, next = 0; i < jobs.size(); ++i) {
    if (!verdicts[i]) continue;
    verdicts[i] = is_pss_encoding(std::move(encodings[next]), bit_length(powers[next].modulus),
                                  jobs[i].message_digest, jobs[i].salt_bytes);
    ++next;
  }
  return verdicts;
}

std::vector<Bytes> encrypt_oaep(std::span<const OaepJob> jobs, const Exponentiate& exponentiate) {
  std::vector<Bytes> encodings(jobs.size());
  std::vector<Power> powers(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    powers[i] = power_of({}, jobs[i].key.exponent, jobs[i].key.modulus);
    if (!has_usable_key(powers[i])) {
      throw Error(
          "the RSA key is unusable; give an odd modulus of up to 4096 bits and an odd exponent of 2 to 64");
    }
    encodings[i] = oaep_encoding(jobs[i].message, jobs[i].seed, powers[i].modulus.size());
    powers[i].base = trimmed(encodings[i]);
  }
  return exponentiate(powers);
}

std::vector<Bytes> mod_exp(std::span<const ModExpJob> jobs, const Exponentiate& exponentiate) {
  std::vector<Power> powers(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    powers[i] = power_of(jobs[i].base, jobs[i].exponent, jobs[i].modulus);
    if (!has_usable_modulus(powers[i]))
      throw Error("the modulus is unusable; give an odd one of up to 4096 bits");
  }
  std::vector<Bytes> results = exponentiate(powers);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    results[i].insert(results[i].begin(), jobs[i].modulus.size() - results[i].size(), 0);
  }
  return results;
}

}  // namespace freshet::rsa
