#include "gpu/rsa/rsa.hpp"

#include "gpu/bignum/powers.hpp"

namespace freshet::gpu {
namespace {

rsa::Exponentiate on(Device& device) {
  return [&device](std::span<const rsa::Power> powers) { return exponentiate(device, powers); };
}

}  // namespace

std::vector<bool> verify_pss(Device& device, std::span<const PssJob> jobs) {
  return rsa::verify_pss(jobs, on(device));
}

std::vector<Bytes> encrypt_oaep(Device& device, std::span<const OaepJob> jobs) {
  return rsa::encrypt_oaep(jobs, on(device));
}

std::vector<Bytes> mod_exp(Device& device, std::span<const ModExpJob> jobs) {
  return rsa::mod_exp(jobs, on(device));
}

}  // namespace freshet::gpu
