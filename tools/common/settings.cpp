#include "tools/common/settings.hpp"

#include <charconv>

#include "daemon/base/units.hpp"
#include "tools/common/choices.hpp"

namespace freshet::tools {
namespace {

using Scope = Setting::Scope;
using Form = Setting::Form;
using Text = const std::string&;

constexpr const char* kDefaultHttpPort = "7442";
constexpr std::size_t kLeastMemory = 16'000'000;

constexpr const char* kHostPortWanted = "HOST:PORT, such as 192.0.2.7:7441 or [::1]:7441";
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
  const std::optional<HostPort> peer = HostPort::parse(text);
  return peer && peer->port != 0 ? peer : std::nullopt;
}

std::optional<Endpoint> parse_address(Text text) {
  try {
    const std::optional<HostPort> address = HostPort::parse(text);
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
bool set_http(std::optional<Endpoint>& http, Text text) {
  const std::string port =
      text.empty() || text == "true" ? kDefaultHttpPort : text.substr(text.starts_with(':') ? 1 : 0);
  http = parse_address(parse_number(port, UINT16_MAX) ? "127.0.0.1:" + port : text);
  return http || text == "none" || text == "false";
}

template <class Value, class Place>
Setting choice(const char* key, Scope scope, const Choices<Value>& choices, const char* help, Place place) {
  return {key,
          concat("--", key),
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
       "Identity, manifests and progress (default: ~/.local/state/freshet)", "a path",
       [](PeerOptions& options, Text text) { return assign(options.state_dir, parse_word(text)); }},
      {"listen", "--listen", Scope::kPeer, Form::kValue, "ADDR:PORT",
       "Default: every interface, port 7441 if it is free",
       "HOST:PORT with an IP address, such as 0.0.0.0:7441 or [::1]:7441",
       [](PeerOptions& options, Text text) { return assign(options.node.listen, parse_address(text)); }},
      {"peers", "--peer", Scope::kPeer, Form::kList, "HOST:PORT", "A peer to connect to; repeatable",
       kHostPortWanted,
       [](PeerOptions& options, Text text) { return push(options.node.peers, parse_peer(text)); }},
      {"discovery", "--discovery", Scope::kPeer, Form::kSwitch, "",
       "Find peers on the LAN by multicast (default: on)", "true or false",
       [](PeerOptions& options, Text text) { return assign(options.node.discovery, parse_switch(text)); }},
      {"interfaces", "--interface", Scope::kPeer, Form::kList, "NAME",
       "For discovery and the link's addresses; repeatable (default: all)",
       "an interface's name, such as eth0",
       [](PeerOptions& options, Text text) { return push(options.node.interfaces, parse_word(text)); }},
      {"advertise", "--advertise", Scope::kPeer, Form::kValue, "HOST:PORT",
       "Where others reach this node, such as through a mapped port", kHostPortWanted,
       [](PeerOptions& options, Text text) { return assign(options.node.advertise, parse_peer(text)); }},
      {"allow", "--allow", Scope::kPeer, Form::kList, "NODE_ID",
       "Talk only to these nodes; repeatable (default: whoever has the link)",
       "a node ID: the 64 digits that `freshet id` prints",
       [](PeerOptions& options, Text text) { return push(options.node.allowed, parse_node(text)); }},
      choice("backend", Scope::kBackend, backend_choices(),
             "auto sends a batch where it is faster (default: auto)",
             [](PeerOptions& options) -> auto& { return options.backend.kind; }),
      {"gpu", "--gpu", Scope::kBackend, Form::kValue, "N", "Which card (default: 0)",
       "a number from 0 to 1023",
       [](PeerOptions& options, Text text) {
         return assign(options.backend.device, parse_number(text, 1023));
       }},
      {"gpu_memory", "--gpu-memory", Scope::kBackend, Form::kValue, "SIZE",
       "For tables and buffers on the card (default: 2G)", "a size, such as 2G or 512MiB",
       [](PeerOptions& options, Text text) {
         return assign(options.backend.memory_bytes, parse_size(text));
       }},
      choice("coding", Scope::kPeer, coding_choices(), "dense sends only combinations (default: adaptive)",
             [](PeerOptions& options) -> auto& { return options.node.coding; }),
      choice("verify", Scope::kPeer, verify_choices(), "each hashes every packet alone (default: batch)",
             [](PeerOptions& options) -> auto& { return options.node.verify; }),
      {"up_limit", "--up-limit", Scope::kPeer, Form::kValue, "RATE",
       "Such as 50M, 10MiB/s or 100mbit (default: none)", kRateWanted,
       [](PeerOptions& options, Text text) { return set_limit(options.node.up_limit, text); }},
      {"down_limit", "--down-limit", Scope::kPeer, Form::kValue, "RATE", "The same, for what comes in",
       kRateWanted, [](PeerOptions& options, Text text) { return set_limit(options.node.down_limit, text); }},
      {"verbose", "-v,--verbose", Scope::kPeer, Form::kCount, "",
       "Log peers joining and leaving; twice, failed attempts too", "0, 1 or 2",
       [](PeerOptions& options, Text text) { return assign(options.verbosity, parse_number(text, 2)); }},
      {"memory", "--memory", Scope::kDaemon, Form::kValue, "SIZE",
       "For the packets of all shares together (default: 512MiB)", "a size of 16M or more, such as 512MiB",
       [](PeerOptions& options, Text text) {
         return assign(options.daemon.memory_bytes, parse_size(text)) &&
                options.daemon.memory_bytes >= kLeastMemory;
       }},
      {"download_dir", "--download-dir", Scope::kDaemon, Form::kPath, "DIR",
       "Where `add` puts a link without -o (default: the folder it is run in)", "a path",
       [](PeerOptions& options, Text text) { return assign(options.daemon.download_dir, parse_word(text)); }},
      {"http", "--http", Scope::kDaemon, Form::kOptionalValue, "[[ADDR:]PORT]",
       "Serve the live page and metrics; alone, on 127.0.0.1:7442",
       "a port, ADDR:PORT such as 0.0.0.0:7442, or none",
       [](PeerOptions& options, Text text) { return set_http(options.daemon.http, text); }},
      {"http_hosts", "--http-host", Scope::kDaemon, Form::kList, "NAME",
       "A name under which the page may be opened; repeatable", "a host name",
       [](PeerOptions& options, Text text) { return push(options.daemon.http_hosts, parse_word(text)); }},
  };
}

}  // namespace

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
