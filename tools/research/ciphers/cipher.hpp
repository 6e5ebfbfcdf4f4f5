// The ciphers by OpenSSL's names, and one of them with its key.
#pragma once

#include "core/util/bytes.hpp"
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
CipherKind find_cipher(std::string_view name);

struct Cipher {
  CipherKind kind;
  Direction direction;
  Bytes key;  // Both as long as the kind says.
  Bytes iv;

  // Each block needs the result of the one before.
  [[nodiscard]] bool is_serial() const { return kind.mode == Mode::kCbc && direction == Direction::kEncrypt; }
};

// ECB ignores the IV. Throws Error, which never quotes the key.
Cipher parse_cipher(std::string_view name, Direction direction, std::string_view key_hex,
                    std::string_view iv_hex);

}  // namespace freshet::crypt
