#include "daemon/share/link.hpp"

#include <cctype>

#include "core/digest/sha256.hpp"
#include "daemon/base/text.hpp"
#include "daemon/share/file_table.hpp"

namespace freshet::share {
namespace {

constexpr std::string_view kScheme = "freshet:";
constexpr std::string_view kBase32 = "abcdefghijklmnopqrstuvwxyz234567";
constexpr std::uint8_t kLinkVersion = 1;
constexpr std::size_t kChecksumBytes = 6;
// 55 bytes are 88 characters exactly, so every character counts.
constexpr std::size_t kTicketBytes = 1 + sizeof(Digest) + sizeof(Secret) + kChecksumBytes;
constexpr char kEscape = '+';

char lower(char c) { return static_cast<char>(std::tolower(static_cast<unsigned char>(c))); }

std::string to_base32(ByteView bytes) {
  std::string text;
  std::uint32_t pending = 0;
  unsigned bits = 0;
  for (const std::uint8_t byte : bytes) {
    pending = pending << 8 | byte;
    for (bits += 8; bits >= 5; bits -= 5) text += kBase32[pending >> (bits - 5) & 31];
  }
  return text;
}

Bytes from_base32(std::string_view text) {
  validate(text.size() % 8 == 0, "it is cut short or has extra characters");
  Bytes bytes;
  std::uint32_t pending = 0;
  unsigned bits = 0;
  for (const char c : text) {
    const std::size_t value = kBase32.find(lower(c));
    validate(value != std::string_view::npos, "it has a character that links do not use");
    pending = pending << 5 | static_cast<std::uint32_t>(value);
    for (bits += 5; bits >= 8; bits -= 8) bytes.push_back(static_cast<std::uint8_t>(pending >> (bits - 8)));
  }
  return bytes;
}

Bytes checksum(ByteView bytes) {
  const Digest digest = sha256_of_parts({bytes_of("freshet link"), bytes});
  return {digest.begin(), digest.begin() + kChecksumBytes};
}

// Any version ends with the checksum, so that a newer link is told from a damaged one.
Ticket parse_ticket(std::string_view text) {
  const Bytes bytes = from_base32(text);
  validate(bytes.size() > kChecksumBytes, "it is cut short");
  const ByteView body = ByteView(bytes).first(bytes.size() - kChecksumBytes);
  validate(std::ranges::equal(checksum(body), ByteView(bytes).last(kChecksumBytes)),
           "its checksum does not match");
  if (body[0] != kLinkVersion)
    throw Error("the link is of a newer version than this program; upgrade Freshet");
  validate(bytes.size() == kTicketBytes, "it has the wrong length");
  return {load_le<Digest>(&body[1]), load_le<Secret>(&body[1 + sizeof(Digest)])};
}

std::string escape_name(std::string_view name) {
  std::string text;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    // A full stop at the very end would be taken for the end of a sentence.
    const bool plain = std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_' ||
                       (c == '.' && i + 1 < name.size());
    text += plain ? std::string(1, c) : kEscape + to_hex(bytes_of(name.substr(i, 1)));
  }
  return text;
}

std::string unescape_name(std::string_view text) {
  std::string name;
  while (!text.empty()) {
    const bool escaped = text.front() == kEscape;
    validate(!escaped || text.size() >= 3, "its name is cut short");
    name += escaped ? static_cast<char>(from_hex(text.substr(1, 2)).front()) : text.front();
    text.remove_prefix(escaped ? 3 : 1);
  }
  validate(is_plain_name(name), "its name is not a plain file name");
  return name;
}

std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

bool skip(std::string_view& text, char c) {
  const bool present = text.starts_with(c);
  if (present) text.remove_prefix(1);
  return present;
}

// What chat, mail and prose wrap a link in.
std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n\"'`<(")));
  return text.substr(0, text.find_last_not_of(" \t\r\n\"'`>).,") + 1);
}

}  // namespace

std::string format_link(const Link& link) {
  Bytes ticket{kLinkVersion};
  append(ticket, link.ticket.content_id);
  append(ticket, link.ticket.secret);
  append(ticket, checksum(ticket));
  std::string text = concat(kScheme, to_base32(ticket));
  if (!link.name.empty()) text += concat("/", escape_name(link.name));
  for (const HostPort& hint : link.hints) text += concat("@", hint.host, ":", hint.port);
  return text;
}

Link parse_link(std::string_view text) {
  text = trim(text);
  if (!std::ranges::equal(text.substr(0, kScheme.size()), kScheme, {}, lower)) {
    throw Error(
        "that is not a link, which starts with \"freshet:\"; copy the line that `freshet seed` printed");
  }
  text.remove_prefix(kScheme.size());
  try {
    Link link{parse_ticket(take_until(text, "/@"))};
    if (skip(text, '/')) link.name = unescape_name(take_until(text, "@"));
    while (skip(text, '@')) {
      const std::optional<HostPort> hint = HostPort::parse(take_until(text, "@"));
      validate(hint && hint->port != 0, "a peer in it is not HOST:PORT");
      validate(link.hints.size() < kMaxLinkHints, "it names too many peers");
      link.hints.push_back(*hint);
    }
    return link;
  } catch (const InvalidData& error) {
    throw Error(concat("the link is damaged: ", error.what(), "; copy the whole of it again"));
  }
}

}  // namespace freshet::share
