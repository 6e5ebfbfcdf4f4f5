#include "tools/research/ciphers/cipher.hpp"

#include <cctype>

#include "daemon/base/text.hpp"

namespace freshet::crypt {

CipherKind find_cipher(std::string_view name) {
  const auto same_letter = [](char known, unsigned char given) { return known == std::tolower(given); };
  for (const CipherKind& kind : kCipherKinds) {
    if (std::ranges::equal(kind.name, name, same_letter)) return kind;
  }
  throw Error(fmt::format("there is no cipher '{}'", name));
}

Cipher parse_cipher(std::string_view name, Direction direction, std::string_view key_hex,
                    std::string_view iv_hex) {
  const CipherKind kind = find_cipher(name);
  const auto parse = [&](std::string_view flag, std::string_view hex, std::size_t bytes) {
    if (hex.find_first_not_of("0123456789abcdefABCDEF") != std::string_view::npos) {
      throw Error(fmt::format("{} takes only the hexadecimal digits 0-9 and a-f", flag));
    }
    if (hex.size() != 2 * bytes) {
      throw Error(fmt::format("{} needs {} with {} hexadecimal digits, not {}", kind.name, flag, 2 * bytes,
                              hex.size()));
    }
    return from_hex(hex);
  };
  return {kind, direction, parse("--key", key_hex, kind.key_bytes),
          kind.mode == Mode::kEcb ? Bytes() : parse("--iv", iv_hex, kind.iv_bytes())};
}

}  // namespace freshet::crypt
