#include "daemon/storage/state/channel_key_file.hpp"

#include "core/digest/sha256.hpp"
#include "core/util/random.hpp"
#include "daemon/base/text.hpp"

namespace freshet::storage {
namespace {

constexpr std::string_view kKeyLabel = "freshet-channel-key-1:";

std::string key_line(const Digest& key) {
  return fmt::format("{}{}{}", kKeyLabel, to_hex(key), to_hex(ByteView(sha256(key)).first(4)));
}

}  // namespace

std::optional<Digest> load_channel_key(const StateFolder& state) {
  const std::optional<Bytes> bytes = read_file_if_present(channel_key_file(state));
  if (!bytes) return std::nullopt;
  // It comes back from vaults and editors with other line ends, and byte order marks.
  std::string text(text_of(*bytes));
  std::erase_if(text, [](unsigned char letter) { return letter <= ' ' || letter > '~'; });
  const std::string digits = text.substr(std::min(text.size(), kKeyLabel.size()), 2 * sizeof(Digest));
  if (digits.size() == 2 * sizeof(Digest) &&
      digits.find_first_not_of("0123456789abcdef") == std::string::npos) {
    if (const auto key = load_le<Digest>(from_hex(digits).data()); key_line(key) == text) return key;
  }
  throw Error(fmt::format("{} is damaged; restore it from its backup", channel_key_file(state).native()));
}

Digest create_channel_key(const StateFolder& state) {
  write_private_file(channel_key_file(state), bytes_of(key_line(secure_random<sizeof(Digest)>()) + "\n"),
                     IfExists::kKeep);
  return load_channel_key(state).value();
}

}  // namespace freshet::storage
