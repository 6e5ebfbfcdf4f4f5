// What people type and paste.
#include <cmath>

#include "daemon/base/redact.hpp"
#include "daemon/base/text.hpp"
#include "daemon/base/units.hpp"
#include "daemon/manifest/link.hpp"
#include "tests/fuzz/target.hpp"

namespace freshet::fuzz {
namespace {

void check_link(std::string_view text) {
  const std::string redacted = redact_links(std::string(text));
  require(redacted.size() == text.size() && redact_links(redacted) == redacted, "redacting leaves no link");
  const bool is_secret = manifest::holds_link(text);
  const auto link = unless_refused<Error>([&] { return manifest::parse_link(text); });
  if (!link) return;
  require(is_secret, "whatever parses is kept secret");
  require(link->name != "." && link->name != ".." && link->name.find('/') == std::string::npos &&
              link->name.find('\0') == std::string::npos,
          "a link's name leads nowhere else");
  require(link->hints.size() <= manifest::kMaxLinkHints, "a link has few hints");
  const std::string plain = manifest::format_link(*link);
  require(manifest::parse_link(std::string(plain).insert(8, "//")) == link, "a link may have slashes");
  require(!redact_links(fmt::format("{} {}", text, plain)).ends_with(plain),
          "a link is redacted after any text");
  require(manifest::parse_link(plain) == link, "a link survives formatting");
  require(manifest::parse_link(fmt::format(" <{}>.\n", plain)) == link, "a link survives pasting");
}

// No mutation finds a checksum, so the input is also tried after a true ticket.
void fuzz_link(ByteView input) {
  static const std::string ticket = manifest::format_link({});
  check_link(text_of(input));
  check_link(fmt::format("{}{}", ticket, text_of(input)));
}

std::vector<Bytes> links() {
  const std::string link = manifest::format_link({{{1}, {2}}, "a b.", {{"192.0.2.7", 7441}, {"::1", 9}}});
  const std::string channel = manifest::format_link({.channel = manifest::ChannelId{{1}, {2}}});
  return as_inputs(
      {link, channel, "“" + link + "”.", std::string(link).insert(60, "\r\n> \u200b"), "/+2e.x@[::1]:1"});
}

void check_address_without_port(std::string_view text) {
  constexpr std::uint16_t kPort = 7441;
  const std::optional<HostPort> address = HostPort::parse(text, kPort);
  if (HostPort::find_ambiguity(text, kPort)) {
    require(!address && HostPort::parse(HostPort::parse(text).value().text(), kPort),
            "an ambiguous address can be spelled out");
  }
  if (!address) return;
  require(HostPort::parse(address->text(), kPort) == address, "a port that is given stands");
  require(address->port == kPort || HostPort::parse(text) == address, "any other port was given");
}

void fuzz_address(ByteView input) {
  check_address_without_port(text_of(input));
  const std::optional<HostPort> address = HostPort::parse(text_of(input));
  if (!address) return;
  require(HostPort::parse(address->text()) == address, "an address survives formatting");
  require(printable(address->host) == address->host, "a host is safe to print");
  const auto endpoints = unless_refused<Error>([&] { return resolve(*address, Lookup::kLocalOnly); });
  for (const Endpoint& endpoint : endpoints.value_or(std::vector<Endpoint>{})) {
    require(resolve(HostPort::parse(endpoint.text()).value(), Lookup::kLocalOnly).at(0) == endpoint,
            "an endpoint survives formatting");
    require(endpoint.host_port().host.find('%') == std::string::npos, "a link gets no zone");
  }
}

std::vector<Bytes> addresses() {
  return as_inputs({"192.0.2.7:7441", "[2001:db8::1]:9", "fe80::1%1:65535", "localhost:0", "a-b.example:1",
                    "node7", "[::1]", "2001:db8::1:2"});
}

void fuzz_units(ByteView input) {
  const std::optional<std::uint64_t> size = parse_size(text_of(input));
  const std::optional<double> rate = parse_rate(text_of(input));
  if (size) {
    require(parse_size(fmt::format("{}", *size)) == size, "a size survives formatting");
    require(*size == 0 ? !rate : rate == static_cast<double>(*size), "a size is a rate in bytes");
  }
  if (rate) require(std::isfinite(*rate) && *rate > 0, "a rate is above zero");
  require(rate || !find_rate_ambiguity(text_of(input)), "only a rate is an ambiguous one");
  require(size || !find_size_ambiguity(text_of(input)), "only a size is an ambiguous one");
  if (const std::optional<double> seconds = parse_seconds(text_of(input)))
    require(*seconds >= 0, "a time is a number, and not negative");
}

std::vector<Bytes> quantities() {
  return as_inputs({"512M", "1.5 GB", "2GiB", "999999999999999999", "100mbit", "1 Gbps", "10Mb/s", "nan",
                    "10Mb", "100", "1h30m", "0.5 ms"});
}

}  // namespace

const Target kLink{"link", fuzz_link, links};
const Target kAddress{"address", fuzz_address, addresses};
const Target kUnits{"units", fuzz_units, quantities};

}  // namespace freshet::fuzz
