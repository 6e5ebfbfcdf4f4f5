// Control messages, to and from their bytes. Decoding checks shapes; what they mean is checked by whoever
// acts on them.
#pragma once

#include <variant>

#include "daemon/base/address.hpp"
#include "daemon/protocol/messages.hpp"
#include "daemon/protocol/zone.hpp"

namespace freshet::protocol {

inline constexpr std::uint32_t kWireVersion = 2;
inline constexpr std::size_t kMaxSignalBytes = 1024;
inline constexpr std::size_t kMaxOtherAddresses = 7;
inline constexpr std::size_t kMaxControlBytes = std::size_t{1} << 20;
inline constexpr std::size_t kMaxListedPeers = 64;
inline constexpr std::size_t kMaxChangedFiles = 64;
inline constexpr std::size_t kMaxReportedPeers = 1024;
inline constexpr std::size_t kMaxProblemBytes = 256;
inline constexpr std::size_t kMaxRepairNeeds = 512;

struct Hello {
  std::uint32_t version = kWireVersion;
  std::uint64_t instance = 0;
  std::uint16_t listen_port = 0;
  std::optional<Endpoint> advertised;
  std::string zone;
  Bytes modulus;  // Of the node's key.
  Bytes exponent;
  std::vector<Endpoint> other_addresses;
  std::string host;

  friend bool operator==(const Hello&, const Hello&) = default;
};

using ShareTag = std::array<std::uint8_t, 16>;

struct OpenStream {
  StreamId stream{};
  Digest proof{};
  ShareTag tag{};

  friend bool operator==(const OpenStream&, const OpenStream&) = default;
};

struct AcceptStream {
  StreamId stream{};
  Digest proof{};

  friend bool operator==(const AcceptStream&, const AcceptStream&) = default;
};

struct CloseStream {
  StreamId stream{};

  friend bool operator==(const CloseStream&, const CloseStream&) = default;
};

// The messages of stream 0. The monostate is one from a newer version.
using Signal = std::variant<std::monostate, Hello, OpenStream, AcceptStream, CloseStream>;

// One running process. Several may share a state folder, and so a node ID.
struct PeerName {
  NodeId node;
  std::uint64_t instance = 0;

  friend auto operator<=>(const PeerName&, const PeerName&) = default;
};

struct PartsHeld {
  std::uint32_t count = 0;

  friend bool operator==(const PartsHeld&, const PartsHeld&) = default;
};

struct PartRequest {
  std::uint32_t index = 0;

  friend bool operator==(const PartRequest&, const PartRequest&) = default;
};

struct Part {
  std::uint32_t index = 0;
  Bytes body;
  Bytes proof;

  friend bool operator==(const Part&, const Part&) = default;
};

struct PeerRequest {
  friend bool operator==(const PeerRequest&, const PeerRequest&) = default;
};

struct ListedPeer {
  PeerName name;
  Endpoint endpoint;
  ZoneId zone{};

  friend bool operator==(const ListedPeer&, const ListedPeer&) = default;
};

using PeerList = std::vector<ListedPeer>;

struct ChangedFiles {
  std::vector<std::uint32_t> entries;

  friend bool operator==(const ChangedFiles&, const ChangedFiles&) = default;
};

struct WatchRequest {
  static constexpr std::uint32_t kNoRoute = 255;

  std::uint32_t hops = 0;  // From the sender to the node that watches.

  friend bool operator==(const WatchRequest&, const WatchRequest&) = default;
};

// What a channel's follower says of itself.
struct Rollout {
  std::uint64_t release = 0;  // That its target leads to.
  std::uint64_t content = 0;  // The content_tag of that release. 0 while its copy is not sound.
  std::uint64_t bytes = 0;    // These two of the latest release that it knows.
  std::uint64_t total_bytes = 0;
  std::string problem;

  friend bool operator==(const Rollout&, const Rollout&) = default;
};

inline std::uint64_t content_tag(const Digest& content_id) {
  return load_le<std::uint64_t>(content_id.data());
}

struct Progress {
  NodeId node;
  Endpoint address;
  std::uint64_t blocks = 0;
  std::string host;
  std::optional<Rollout> rollout;
  std::optional<double> multicast_loss;

  friend bool operator==(const Progress&, const Progress&) = default;
};

using ProgressReport = std::vector<Progress>;

struct SignedRelease {
  Bytes bytes;

  friend bool operator==(const SignedRelease&, const SignedRelease&) = default;
};

struct FleetMessage {
  Bytes bytes;

  friend bool operator==(const FleetMessage&, const FleetMessage&) = default;
};

using GroupSalt = std::array<std::uint8_t, 16>;

// All that one sender multicasts of a share on one network.
struct GroupStream {
  GroupSalt salt{};
  std::uint8_t slice_words = 0;
  bool is_v6 = false;

  friend bool operator==(const GroupStream&, const GroupStream&) = default;
};

struct GroupInvite {
  GroupStream stream;
  bool is_sender = false;  // If not, the inviter only listens too.
  bool is_full = false;    // The sender has no room for us.

  friend bool operator==(const GroupInvite&, const GroupInvite&) = default;
};

struct RepairNeed {
  std::uint32_t batch = 0;
  std::uint32_t repairs = 0;

  friend bool operator==(const RepairNeed&, const RepairNeed&) = default;
};

struct GroupReport {
  bool is_listening = false;
  std::uint64_t highest_sequence = 0;  // 0 until a datagram has come.
  std::uint64_t received = 0;
  Duration arrival{};  // When the highest came, after the listener joined,
  Duration age{};      // and before this report.
  std::vector<RepairNeed> needs;

  friend bool operator==(const GroupReport&, const GroupReport&) = default;
};

// The monostate is a message from a newer version.
using Control =
    std::variant<std::monostate, Update, PartsHeld, PartRequest, Part, PeerRequest, PeerList, ChangedFiles,
                 WatchRequest, ProgressReport, SignedRelease, FleetMessage, GroupInvite, GroupReport>;

Bytes encode_signal(const Signal& signal);
Bytes encode_control(const Control& message);

// These throw InvalidData.
Signal decode_signal(ByteView bytes);
Control decode_control(ByteView bytes);

}  // namespace freshet::protocol
