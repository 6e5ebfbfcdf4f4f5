#include "tools/common/settings.hpp"

#include <charconv>

#include "daemon/base/file.hpp"
#include "daemon/base/units.hpp"
#include "daemon/hub/repository.hpp"
#include "daemon/net/transport.hpp"
#include "tools/common/choices.hpp"

namespace freshet::tools {
namespace {

using Scope = Setting::Scope;
using Form = Setting::Form;
using Text = const std::string&;

constexpr std::uint16_t kDefaultHttpPort = 7442;
constexpr std::uint16_t kDefaultMirrorPort = 7443;
constexpr std::size_t kMinMemory = 16'000'000;

constexpr const char* kHostPortWanted = "HOST or HOST:PORT, such as 192.0.2.7, node7:7441 or [::1]:7441";
constexpr const char* kRateWanted = "a rate above zero, such as 50M, 10MiB/s or 100mbit, or none";

template <class Target, class Value>
bool assign(Target& target, const std::optional<Value>& value) {
  if (value) target = *value;
  return value.has_value();
}

template <class Value>
bool push(std::vector<Value>& list, const std::optional<Value>& value) {
  if (value) list.push_back(*value);
  return value.has_value();
}

std::optional<std::string> parse_word(Text text) {
  return text.empty() || text.find('\0') != std::string::npos ? std::nullopt : std::optional(text);
}

std::optional<int> parse_number(Text text, int most) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_right =
      error == std::errc{} && end == text.data() + text.size() && number >= 0 && number <= most;
  return is_right ? std::optional(number) : std::nullopt;
}

std::optional<bool> parse_switch(Text text) {
  return find_choice<bool>(
      {{"true", true}, {"false", false}, {"1", true}, {"0", false}, {"on", true}, {"off", false}}, text);
}

std::optional<HostPort> parse_peer(Text text) {
  const std::optional<HostPort> peer = HostPort::parse(text, net::kDefaultPort);
  return peer && peer->port != 0 ? peer : std::nullopt;
}

std::optional<Endpoint> parse_address(Text text, std::uint16_t default_port) {
  try {
    const std::optional<HostPort> address = HostPort::parse(text, default_port);
    return address ? std::optional(resolve(*address, Lookup::kLocalOnly).at(0)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<NodeId> parse_node(Text text) {
  try {
    return NodeId{to_array<sizeof(Digest)>(from_hex(text), "a node ID has the wrong length")};
  } catch (const InvalidData&) {
    return std::nullopt;
  }
}

bool set_limit(std::optional<double>& limit, Text text) {
  limit = parse_rate(text);
  return limit || text == "none";
}

// A port alone is on loopback.
bool set_http(std::optional<Endpoint>& http, Text text, std::uint16_t default_port) {
  const std::string port = text.empty() || text == "true" ? fmt::format("{}", default_port)
                                                          : text.substr(text.starts_with(':') ? 1 : 0);
  http = parse_address(parse_number(port, UINT16_MAX) ? "127.0.0.1:" + port : text, default_port);
  return http || text == "none" || text == "false";
}

// A user and a password in it would reach the log.
std::optional<std::string> parse_origin(Text text) {
  const std::string url = text.substr(0, text.find_last_not_of('/') + 1);
  const bool is_plain = std::ranges::none_of(url, [](char letter) {
    return letter <= ' ' || letter > '~' || letter == '@' || letter == '?' || letter == '#';
  });
  return is_plain && hub::looks_like_url(url) ? std::optional(url) : std::nullopt;
}

template <std::uint16_t DefaultPort>
std::optional<std::string> find_address_ambiguity(std::string_view text) {
  return HostPort::find_ambiguity(text, DefaultPort);
}

// Zero is refused, so "--up-limit 1" is the established way to say that a peer sends next to nothing.
std::optional<std::string> find_up_limit_ambiguity(std::string_view text) {
  return text == "1" ? std::nullopt : find_rate_ambiguity(text);
}

template <class Value, class Place>
Setting choice(const char* key, Scope scope, const Choices<Value>& choices, const char* help, Place place) {
  return {key,
          fmt::format("--{}", key),
          scope,
          Form::kValue,
          list_names(choices),
          help,
          "one of " + list_names(choices),
          [choices, place](PeerOptions& options, Text text) {
            return assign(place(options), find_choice(choices, text));
          }};
}

std::vector<Setting> make_settings() {
  return {
      {"state_dir", "--state-dir", Scope::kState, Form::kPath, "DIR",
       "Keep the identity, manifests and progress here (default: this machine's folder in "
       "~/.local/state/freshet)",
       "a path", [](PeerOptions& options, Text text) { return assign(options.state_dir, parse_word(text)); }},
      {"listen", "--listen", Scope::kPeer, Form::kValue, "ADDR[:PORT]",
       "Listen for peers here (default: every interface, on port 7441 if it is free)",
       "HOST or HOST:PORT with an IP address, such as 0.0.0.0 or [::1]:7441",
       [](PeerOptions& options, Text text) {
         return assign(options.node.listen, parse_address(text, net::kDefaultPort));
       },
       find_address_ambiguity<net::kDefaultPort>},
      {"peers", "--peer", Scope::kPeer, Form::kList, "HOST[:PORT]",
       "Connect to this peer, by default on port 7441 (may be repeated)", kHostPortWanted,
       [](PeerOptions& options, Text text) { return push(options.node.peers, parse_peer(text)); },
       find_address_ambiguity<net::kDefaultPort>},
      {"discovery", "--discovery", Scope::kPeer, Form::kSwitch, "",
       "Find peers on the LAN by multicast (default: on)", "true or false",
       [](PeerOptions& options, Text text) { return assign(options.node.discovery, parse_switch(text)); }},
      {"interfaces", "--interface", Scope::kPeer, Form::kList, "NAME",
       "Use this interface for discovery and for the addresses in links (may be repeated; default: all)",
       "an interface's name, such as eth0",
       [](PeerOptions& options, Text text) { return push(options.node.interfaces, parse_word(text)); }},
      {"advertise", "--advertise", Scope::kPeer, Form::kValue, "HOST[:PORT]",
       "Tell others to reach this node here, such as at a mapped port", kHostPortWanted,
       [](PeerOptions& options, Text text) { return assign(options.node.advertise, parse_peer(text)); },
       find_address_ambiguity<net::kDefaultPort>},
      {"zone", "--zone", Scope::kPeer, Form::kValue, "NAME",
       "Name this node's rack or switch, so that each block enters it once (default: its subnet)",
       "a name of up to 63 ASCII characters without spaces, such as rack-7",
       [](PeerOptions& options, Text text) {
         return protocol::is_zone_name(text) && assign(options.node.zone, parse_word(text));
       }},
      {"allow", "--allow", Scope::kPeer, Form::kList, "NODE_ID",
       "Talk only to the nodes named this way (may be repeated; default: whoever has the link)",
       "a node ID: the 64 digits that `freshet id` prints",
       [](PeerOptions& options, Text text) { return push(options.node.allowed, parse_node(text)); }},
      choice("backend", Scope::kBackend, backend_choices(),
             "Choose the processor; auto uses the GPU where that is faster (default: auto)",
             [](PeerOptions& options) -> auto& { return options.backend.kind; }),
      {"gpu", "--gpu", Scope::kBackend, Form::kValue, "N", "Use the GPU with this number (default: 0)",
       "a number from 0 to 1023",
       [](PeerOptions& options, Text text) {
         return assign(options.backend.device, parse_number(text, 1023));
       }},
      {"gpu_memory", "--gpu-memory", Scope::kBackend, Form::kValue, "SIZE",
       "Use at most this much GPU memory for tables and buffers (default: 2G)",
       "a size, such as 2G or 512MiB",
       [](PeerOptions& options, Text text) { return assign(options.backend.memory_bytes, parse_size(text)); },
       find_size_ambiguity},
      {"threads", "--threads", Scope::kPeer, Form::kValue, "N",
       "Move payloads on up to this many threads (default: one for each core, up to 32)",
       "a number from 1 to 256",
       [](PeerOptions& options, Text text) {
         return assign(options.node.threads, parse_number(text, 256)) && options.node.threads > 0;
       }},
      choice("coding", Scope::kPeer, coding_choices(),
             "Choose what to send; dense sends only combinations of blocks (default: adaptive)",
             [](PeerOptions& options) -> auto& { return options.node.coding; }),
      choice("verify", Scope::kPeer, verify_choices(),
             "Check packets in batches, or each alone, which is far slower (default: batch)",
             [](PeerOptions& options) -> auto& { return options.node.verify; }),
      {"up_limit", "--up-limit", Scope::kPeer, Form::kValue, "RATE",
       "Send at most this fast, such as 50MB/s or 100mbit (default: none)", kRateWanted,
       [](PeerOptions& options, Text text) { return set_limit(options.node.up_limit, text); },
       find_up_limit_ambiguity},
      {"down_limit", "--down-limit", Scope::kPeer, Form::kValue, "RATE",
       "Receive at most this fast, such as 50MB/s or 100mbit (default: none)", kRateWanted,
       [](PeerOptions& options, Text text) { return set_limit(options.node.down_limit, text); },
       find_rate_ambiguity},
      {"verbose", "-v,--verbose", Scope::kPeer, Form::kCount, "",
       "Log peers that join and leave; give it twice to log failed attempts too", "0, 1 or 2",
       [](PeerOptions& options, Text text) { return assign(options.verbosity, parse_number(text, 2)); }},
      {"memory", "--memory", Scope::kDaemon, Form::kValue, "SIZE",
       "Use at most this much memory for the packets of all shares (default: 512MiB)",
       "a size of 16M or more, such as 512MiB",
       [](PeerOptions& options, Text text) {
         return assign(options.daemon.memory_bytes, parse_size(text)) &&
                options.daemon.memory_bytes >= kMinMemory;
       }},
      {"download_dir", "--download-dir", Scope::kDaemon, Form::kPath, "DIR",
       "Put shares that are added without -o here (default: the folder that `add` is run in)", "a path",
       [](PeerOptions& options, Text text) { return assign(options.daemon.download_dir, parse_word(text)); }},
      {"http", "--http", Scope::kDaemon, Form::kOptionalValue, "[[ADDR:]PORT]",
       "Serve the live page and metrics here, or on 127.0.0.1:7442 if no value is given",
       "a port, ADDR:PORT such as 0.0.0.0:7442, or none",
       [](PeerOptions& options, Text text) { return set_http(options.daemon.http, text, kDefaultHttpPort); },
       find_address_ambiguity<kDefaultHttpPort>},
      {"http_hosts", "--http-host", Scope::kDaemon, Form::kList, "NAME",
       "Let the page and the mirror be opened under this host name (may be repeated)", "a host name",
       [](PeerOptions& options, Text text) { return push(options.daemon.http_hosts, parse_word(text)); }},
      {"hub_mirror", "--hub-mirror", Scope::kDaemon, Form::kOptionalValue, "[[ADDR:]PORT]",
       "Serve as HF_ENDPOINT here, or on 127.0.0.1:7443 if no value is given",
       "a port, ADDR:PORT such as 0.0.0.0:7443, or none",
       [](PeerOptions& options, Text text) {
         return set_http(options.daemon.hub_mirror, text, kDefaultMirrorPort);
       },
       find_address_ambiguity<kDefaultMirrorPort>},
      {"hub_store", "--hub-store", Scope::kDaemon, Form::kPath, "DIR",
       "Keep files from the hub here (default: hub in the state folder)", "a path",
       [](PeerOptions& options, Text text) { return assign(options.hub.store, parse_word(text)); }},
      {"hub_store_size", "--hub-store-size", Scope::kDaemon, Form::kValue, "SIZE",
       "Drop the files that were used least lately beyond this size (default: 200G)",
       "a size, such as 500G or 2TiB",
       [](PeerOptions& options, Text text) { return assign(options.hub.store_bytes, parse_size(text)); },
       find_size_ambiguity},
      {"hub_origin", "--hub-origin", Scope::kHub, Form::kValue, "URL",
       "Take hf:// names and the mirror's files from this hub (default: https://huggingface.co)",
       "an http:// or https:// address without a user or a query",
       [](PeerOptions& options, Text text) { return assign(options.hub.origin, parse_origin(text)); }},
      {"fleet_key", "--fleet-key", Scope::kHub, Form::kPath, "FILE",
       "Share files from the hub with the nodes that have the same secret in this file", "a path",
       [](PeerOptions& options, Text text) { return assign(options.hub.fleet_key_file, parse_word(text)); }},
  };
}

}  // namespace

std::optional<std::string> find_misplaced_link(const std::string& text) {
  if (!manifest::holds_link(text) || is_present(text)) return std::nullopt;
  return "a link does not belong here; give links to `freshet fetch` or `freshet add`";
}

std::optional<std::string> Setting::find_objection(const std::string& text) const {
  if (auto misplaced = find_misplaced_link(text)) return misplaced;
  return find_ambiguity != nullptr ? find_ambiguity(text) : std::nullopt;
}

std::string Setting::variable() const {
  std::string name = "FRESHET_" + key;
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return name;
}

const std::vector<Setting>& all_settings() {
  static const std::vector<Setting> settings = make_settings();
  return settings;
}

}  // namespace freshet::tools
