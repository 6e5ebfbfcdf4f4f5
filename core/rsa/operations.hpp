// All of RSA but the exponentiation, which a backend supplies. So every backend accepts the same inputs.
#pragma once

#include <functional>

#include "core/rsa/jobs.hpp"

namespace freshet::rsa {

// Big-endian, without leading zero bytes. The modulus is odd and within kMaxModulusBits.
struct Power {
  ByteView base;
  ByteView exponent;
  ByteView modulus;
};

// Of a number without leading zero bytes.
std::size_t bit_length(ByteView number);

// Each base^exponent modulo its modulus, and as long as that.
using Exponentiate = std::function<std::vector<Bytes>(std::span<const Power>)>;

std::vector<bool> verify_pss(std::span<const PssJob> jobs, const Exponentiate& exponentiate);
std::vector<Bytes> encrypt_oaep(std::span<const OaepJob> jobs, const Exponentiate& exponentiate);
std::vector<Bytes> mod_exp(std::span<const ModExpJob> jobs, const Exponentiate& exponentiate);

// By OpenSSL, on this thread.
std::vector<Bytes> exponentiate_on_cpu(std::span<const Power> powers);

}  // namespace freshet::rsa
