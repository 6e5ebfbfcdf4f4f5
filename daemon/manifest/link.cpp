#include "daemon/manifest/link.hpp"

#include <cctype>

#include "core/digest/sha256.hpp"
#include "daemon/base/redact.hpp"
#include "daemon/base/text.hpp"
#include "daemon/manifest/file_table.hpp"

namespace freshet::manifest {
namespace {

constexpr std::string_view kScheme = "freshet:";
constexpr std::string_view kBase32 = "abcdefghijklmnopqrstuvwxyz234567";
constexpr std::uint8_t kShareVersion = 1;
constexpr std::uint8_t kChannelVersion = 2;
constexpr std::size_t kChecksumBytes = 6;
// 55 and 60 bytes are 88 and 96 characters exactly, so every character counts.
constexpr std::size_t kTicketBytes = 1 + sizeof(Digest) + sizeof(Secret) + kChecksumBytes;
constexpr std::size_t kChannelTicketBytes = 1 + sizeof(ChannelId) + sizeof(Secret) + kChecksumBytes;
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
Link parse_ticket(std::string_view text) {
  const Bytes bytes = from_base32(text);
  validate(bytes.size() > kChecksumBytes, "it is cut short");
  const ByteView body = ByteView(bytes).first(bytes.size() - kChecksumBytes);
  validate(std::ranges::equal(checksum(body), ByteView(bytes).last(kChecksumBytes)),
           "its checksum does not match");
  if (body[0] != kShareVersion && body[0] != kChannelVersion)
    throw Error("the link is of a newer version than this program; upgrade Freshet");
  validate(bytes.size() == (body[0] == kShareVersion ? kTicketBytes : kChannelTicketBytes),
           "it has the wrong length");
  const auto secret = load_le<Secret>(body.last(sizeof(Secret)).data());
  if (body[0] == kShareVersion) return {{load_le<Digest>(&body[1]), secret}};
  ChannelId channel;
  std::copy_n(&body[1], channel.key.size(), channel.key.begin());
  std::copy_n(&body[1 + channel.key.size()], channel.name_tag.size(), channel.name_tag.begin());
  return {.ticket = channel.ticket(secret), .channel = channel};
}

bool needs_no_escape(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_' || c == '.';
}

std::string escape_name(std::string_view name) {
  std::string text;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    // A full stop at the very end would be taken for the end of a sentence.
    const bool plain = needs_no_escape(c) && (c != '.' || i + 1 < name.size());
    text += plain ? std::string(1, c) : kEscape + to_hex(bytes_of(name.substr(i, 1)));
  }
  return text;
}

std::string unescape_name(std::string_view text) {
  std::string name;
  while (!text.empty()) {
    const bool escaped = text.front() == kEscape;
    validate(escaped || needs_no_escape(text.front()), "its name has a character that links do not use");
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

// Characters of one UTF-8 length, which sort as their bytes do.
struct CharacterRange {
  std::string_view first;
  std::string_view last;

  [[nodiscard]] bool begins(std::string_view text) const {
    const std::string_view head = text.substr(0, first.size());
    return head.size() == first.size() && first <= head && head <= last;
  }
};

// Space, line ends, and what has no width: the soft hyphen, joiners, marks of direction and of byte order.
constexpr auto kBlanks = std::to_array<CharacterRange>({{"\t", "\r"},
                                                        {" ", " "},
                                                        {"\xc2\xa0", "\xc2\xa0"},
                                                        {"\xc2\xad", "\xc2\xad"},
                                                        {"\xe2\x80\x80", "\xe2\x80\x8f"},
                                                        {"\xe2\x80\xa8", "\xe2\x80\xaf"},
                                                        {"\xe2\x81\x9f", "\xe2\x81\xaf"},
                                                        {"\xe3\x80\x80", "\xe3\x80\x80"},
                                                        {"\xef\xbb\xbf", "\xef\xbb\xbf"}});

constexpr auto kTypography = std::to_array<CharacterRange>(
    {{"¡", "¿"}, {"‐", "⁞"}, {"⟦", "⟯"}, {"、", "〟"}, {"！", "／"}, {"：", "？"}});

template <std::size_t N>
bool skip_one_of(std::string_view& text, const std::array<CharacterRange, N>& ranges) {
  const auto range = std::ranges::find_if(ranges, [&](const CharacterRange& r) { return r.begins(text); });
  if (range != ranges.end()) text.remove_prefix(range->first.size());
  return range != ranges.end();
}

// A link has no blanks, so any in it come from wrapping, as does the '>' with which mail quotes a line.
// Typographic punctuation becomes a plain quote: harmless around a link, and refused within it.
std::string unwrap(std::string_view text) {
  std::string joined;
  for (bool starts_line = false; !text.empty();) {
    starts_line |= text.front() == '\n';
    if (skip_one_of(text, kBlanks) || (starts_line && skip(text, '>'))) continue;
    starts_line = false;
    if (skip_one_of(text, kTypography)) {
      joined += '"';
    } else {
      joined += text.front();
      text.remove_prefix(1);
    }
  }
  return joined;
}

std::string_view trim_punctuation(std::string_view text) {
  const auto is_punctuation = [](char c) { return std::ispunct(static_cast<unsigned char>(c)) != 0; };
  while (!text.empty() && is_punctuation(text.front())) text.remove_prefix(1);
  // A name may end in '-' or '_'. After a last '+' or '@' something is missing, which must be noticed.
  const bool ends_in_name =
      text.find('/') != std::string_view::npos && text.find('@') == std::string_view::npos;
  const std::string_view kept = ends_in_name ? "+-_" : "@";
  while (!text.empty() && is_punctuation(text.back()) && kept.find(text.back()) == std::string_view::npos)
    text.remove_suffix(1);
  return text;
}

}  // namespace

Ticket ChannelId::ticket(const Secret& secret) const {
  return {sha256_of_parts({bytes_of("freshet channel 1"), key, name_tag}), secret};
}

std::string format_link(const Link& link) {
  Bytes ticket{link.channel ? kChannelVersion : kShareVersion};
  append(ticket, link.channel ? link.channel->key : link.ticket.content_id);
  if (link.channel) append(ticket, link.channel->name_tag);
  append(ticket, link.ticket.secret);
  append(ticket, checksum(ticket));
  std::string text = fmt::format("{}{}", kScheme, to_base32(ticket));
  if (!link.name.empty()) text += fmt::format("/{}", escape_name(link.name));
  for (const HostPort& hint : link.hints) text += fmt::format("@{}:{}", hint.host, hint.port);
  return text;
}

bool looks_like_link(std::string_view text) {
  return std::ranges::equal(trim_punctuation(unwrap(text)).substr(0, kScheme.size()), kScheme, {}, lower);
}

bool holds_link(std::string_view text) {
  if (redact_links(std::string(text)) != text) return true;
  try {
    parse_link(text);  // It may be wrapped into short lines.
    return true;
  } catch (const Error&) {
    return false;
  }
}

Link parse_link(std::string_view text) {
  if (!looks_like_link(text)) {
    throw Error(
        "that is not a link, which starts with \"freshet:\"; copy the line that `freshet seed` printed");
  }
  const std::string unwrapped = unwrap(text);
  text = trim_punctuation(unwrapped).substr(kScheme.size());
  if (text.starts_with("//")) text.remove_prefix(2);
  try {
    Link link = parse_ticket(take_until(text, "/@"));
    if (skip(text, '/')) link.name = unescape_name(take_until(text, "@"));
    while (skip(text, '@')) {
      const std::optional<HostPort> hint = HostPort::parse(take_until(text, "@"));
      validate(hint && hint->port != 0, "a peer in it is not HOST:PORT");
      validate(link.hints.size() < kMaxLinkHints, "it names more than 16 peers");
      link.hints.push_back(*hint);
    }
    return link;
  } catch (const InvalidData& error) {
    throw Error(fmt::format("the link is damaged: {}; copy the whole of it again", error.what()));
  }
}

}  // namespace freshet::manifest
