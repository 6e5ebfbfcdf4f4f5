#include "core/util/bytes.hpp"

#include <sodium.h>

namespace freshet {

bool is_all_zero(ByteView bytes) {
  return bytes.empty() ||
         (bytes.front() == 0 && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

std::string to_hex(ByteView bytes) {
  std::string text(2 * bytes.size(), '\0');
  sodium_bin2hex(text.data(), text.size() + 1, bytes.data(), bytes.size());
  return text;
}

Bytes from_hex(std::string_view text) {
  Bytes bytes(text.size() / 2);
  validate(text.empty() || sodium_hex2bin(bytes.data(), bytes.size(), text.data(), text.size(), nullptr,
                                          nullptr, nullptr) == 0,
           "not an even number of hexadecimal digits");
  return bytes;
}

}  // namespace freshet
