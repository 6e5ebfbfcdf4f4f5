// The ciphers by OpenSSL's names, and one of them with its key.
#pragma once

#include <cctype>

#include "core/util/bytes.hpp"
#include "daemon/base/text.hpp"
#include "tools/research/ciphers/lookup.hpp"

namespace freshet::crypt {

enum class Algorithm { kAes, kDes };
enum class Mode { kEcb, kCbc, kCtr };

struct CipherKind {
  std::string_view name;
  Algorithm algorithm;
  Mode mode;
  std::size_t key_bytes;

  [[nodiscard]] std::size_t block_bytes() const { return algorithm == Algorithm::kAes ? 16 : 8; }
  [[nodiscard]] std::size_t iv_bytes() const { return mode == Mode::kEcb ? 0 : block_bytes(); }
};

inline constexpr CipherKind kCipherKinds[] = {
    {"aes-128-ecb", Algorithm::kAes, Mode::kEcb, 16},  {"aes-128-cbc", Algorithm::kAes, Mode::kCbc, 16},
    {"aes-128-ctr", Algorithm::kAes, Mode::kCtr, 16},  {"aes-192-ecb", Algorithm::kAes, Mode::kEcb, 24},
    {"aes-192-cbc", Algorithm::kAes, Mode::kCbc, 24},  {"aes-192-ctr", Algorithm::kAes, Mode::kCtr, 24},
    {"aes-256-ecb", Algorithm::kAes, Mode::kEcb, 32},  {"aes-256-cbc", Algorithm::kAes, Mode::kCbc, 32},
    {"aes-256-ctr", Algorithm::kAes, Mode::kCtr, 32},  {"des-ecb", Algorithm::kDes, Mode::kEcb, 8},
    {"des-cbc", Algorithm::kDes, Mode::kCbc, 8},       {"des", Algorithm::kDes, Mode::kCbc, 8},
    {"des-ede3-ecb", Algorithm::kDes, Mode::kEcb, 24}, {"des-ede3", Algorithm::kDes, Mode::kEcb, 24},
    {"des-ede3-cbc", Algorithm::kDes, Mode::kCbc, 24}, {"des3", Algorithm::kDes, Mode::kCbc, 24}};

// In either case, as OpenSSL takes it. Throws Error.
inline CipherKind find_cipher(std::string_view name) {
  const auto same_letter = [](char known, unsigned char given) { return known == std::tolower(given); };
  for (const CipherKind& kind : kCipherKinds) {
    if (std::ranges::equal(kind.name, name, same_letter)) return kind;
  }
  throw Error(concat("there is no cipher '", name, "'"));
}

struct Cipher {
  CipherKind kind;
  Direction direction;
  Bytes key;  // Both as long as the kind says.
  Bytes iv;

  // Each block needs the result of the one before.
  [[nodiscard]] bool is_serial() const { return kind.mode == Mode::kCbc && direction == Direction::kEncrypt; }
};

// ECB ignores the IV. Throws Error, which never quotes the key.
inline Cipher parse_cipher(std::string_view name, Direction direction, std::string_view key_hex,
                           std::string_view iv_hex) {
  const CipherKind kind = find_cipher(name);
  const auto parse = [&](std::string_view flag, std::string_view hex, std::size_t bytes) {
    if (hex.find_first_not_of("0123456789abcdefABCDEF") != std::string_view::npos) {
      throw Error(concat(flag, " takes only the hexadecimal digits 0-9 and a-f"));
    }
    if (hex.size() != 2 * bytes) {
      throw Error(
          concat(kind.name, " needs ", flag, " with ", 2 * bytes, " hexadecimal digits, not ", hex.size()));
    }
    return from_hex(hex);
  };
  return {kind, direction, parse("--key", key_hex, kind.key_bytes),
          kind.mode == Mode::kEcb ? Bytes() : parse("--iv", iv_hex, kind.iv_bytes())};
}

}  // namespace freshet::crypt
