#include <openssl/bn.h>

#include "core/backend/cpu_backend.hpp"
#include "core/rsa/operations.hpp"

namespace freshet {
namespace {

using BigNumber = std::unique_ptr<BIGNUM, decltype(&BN_clear_free)>;

BigNumber big_number(ByteView bytes) {
  require(bytes.size() <= INT_MAX, "a number is shorter than 2 GiB");
  BigNumber number(BN_bin2bn(bytes.data(), static_cast<int>(bytes.size()), nullptr), BN_clear_free);
  if (!number) throw std::bad_alloc();
  return number;
}

}  // namespace

std::vector<Bytes> rsa::exponentiate_on_cpu(std::span<const Power> powers) {
  const std::unique_ptr<BN_CTX, decltype(&BN_CTX_free)> scratch(BN_CTX_new(), BN_CTX_free);
  if (!scratch) throw std::bad_alloc();
  const BigNumber result = big_number({});
  std::vector<Bytes> results;
  for (const Power& power : powers) {
    Bytes& bytes = results.emplace_back(power.modulus.size());
    require(BN_mod_exp_mont(result.get(), big_number(power.base).get(), big_number(power.exponent).get(),
                            big_number(power.modulus).get(), scratch.get(), nullptr) == 1 &&
                BN_bn2binpad(result.get(), bytes.data(), static_cast<int>(bytes.size())) >= 0,
            "modular exponentiation failed");
  }
  return results;
}

std::vector<bool> CpuBackend::verify_pss(std::span<const PssJob> jobs) {
  return rsa::verify_pss(jobs, rsa::exponentiate_on_cpu);
}

std::vector<Bytes> CpuBackend::encrypt_oaep(std::span<const OaepJob> jobs) {
  return rsa::encrypt_oaep(jobs, rsa::exponentiate_on_cpu);
}

std::vector<Bytes> CpuBackend::mod_exp(std::span<const ModExpJob> jobs) {
  return rsa::mod_exp(jobs, rsa::exponentiate_on_cpu);
}

}  // namespace freshet
