#include "daemon/status/stall_diagnosis.hpp"

#include "daemon/base/text.hpp"
#include "daemon/manifest/extents.hpp"

namespace freshet::status {
namespace {

constexpr std::size_t kMaxNamed = 3;

using Entries = std::set<std::size_t>;

bool lacks(const manifest::Geometry& geometry, const swarm::Inventory& inventory, std::uint64_t block) {
  const Generation generation = geometry.generation_of(BlockIndex{block});
  if (raw(generation) >= inventory.ready()) return true;
  if (inventory.whole().contains(generation)) return false;
  return !inventory.describe(generation)->sources[block % geometry.generation_blocks];
}

// One more than are named, if there are so many.
Entries first_lacking(const manifest::Manifest& manifest, const swarm::Inventory& inventory) {
  const manifest::Geometry& geometry = manifest.geometry();
  const auto table = manifest.file_table();
  Entries entries;
  for (std::uint64_t block = 0; block < geometry.blocks() && entries.size() <= kMaxNamed; ++block) {
    if (!lacks(geometry, inventory, block)) continue;
    for (const manifest::Extent& extent :
         manifest::extents_of(*table, geometry.offset_of(BlockIndex{block}), geometry.block_bytes())) {
      entries.insert(extent.entry);
    }
    // The rest of a large file would add nothing.
    if (entries.empty()) continue;
    const manifest::Entry& last = (*table)[*entries.rbegin()];
    block = std::max(block + 1, (last.offset + last.size) / geometry.block_bytes()) - 1;
  }
  return entries;
}

std::string list_names(const manifest::FileTable& table, const Entries& entries) {
  std::string text;
  std::size_t named = 0;
  for (const std::size_t entry : entries) {
    if (++named > kMaxNamed) return text + " and more";
    text += fmt::format("{}{}", text.empty() ? "" : ", ", entry == 0 ? "the file" : table[entry].path);
  }
  return text;
}

std::string describe_lack(const Circumstances& now) {
  if (now.inventory == nullptr) return "the manifest";
  const manifest::Geometry& geometry = now.manifest->geometry();
  const std::uint64_t bytes =
      std::min(now.manifest->header().file_bytes(),
               (geometry.blocks() - now.inventory->blocks_held()) * geometry.block_bytes());
  const std::string names =
      list_names(*now.manifest->file_table(), first_lacking(*now.manifest, *now.inventory));
  return fmt::format("{}{}{}", human_bytes(static_cast<double>(bytes)), names.empty() ? "" : " of ", names);
}

using DialCause = net::DialFailure::Cause;

const char* remedy_for_dial(DialCause cause) {
  switch (cause) {
    case DialCause::kNotAllowedHere:
      return "add that peer's ID to this node's --allow";
    case DialCause::kOtherVersion:
      return "install the same release of Freshet on both";
    case DialCause::kNotServed:
      return "get the current link from that peer, resume the share there if it is paused, and if it uses "
             "--allow, add the ID that `freshet id` prints here";
    case DialCause::kBadHandshake:
      return "check that the port is Freshet's, and that both ends run the same version";
    case DialCause::kHandshakeTimeout:
      return "the port is open, so check whether the program behind it is stopped, overloaded or not Freshet";
    case DialCause::kRefused:
      return "nothing listens on that port, so start the seed, or give its present address with --peer";
    case DialCause::kConnectTimeout:
      return "open that TCP port in the firewalls on the way, and check that the machine is on";
    case DialCause::kNoAnswerYet:
      return "check that no firewall drops that TCP port, and that the peer is not stopped";
    case DialCause::kHostUnreachable:
      return "check that the machine is on and has that address, and that its firewall does not reject the "
             "port";
    case DialCause::kProhibited:
      return "allow the connection in the firewall or routing rules that forbid it";
    case DialCause::kNoRoute:
      return "add a route to that network, or give an address that this machine can reach with --peer";
    case DialCause::kUnresolved:
      return "check the name and this machine's DNS settings, or give an IP address with --peer";
    case DialCause::kLocalError:
      return "check this machine's limits on open files and memory";
    case DialCause::kListensOnLoopback:
      return "give --listen an address that is not loopback";
    case DialCause::kNoAddress:
      break;
  }
  return "name a peer that has the share with --peer";
}

// Empty unless some address has failed. A link has several, and those that got furthest say the most.
std::string list_remedies(std::span<const net::DialFailure> failures) {
  std::set<DialCause> causes;
  for (const net::DialFailure& failure : failures) causes.insert(failure.cause);
  causes.erase(DialCause::kNoAddress);
  std::string text;
  std::size_t named = 0;
  for (const DialCause cause : causes) {
    if (++named <= kMaxNamed) text += fmt::format("{}{}", text.empty() ? "" : "; ", remedy_for_dial(cause));
  }
  return text;
}

}  // namespace

StallDiagnosis explain_wait(const Circumstances& circumstances) {
  std::string lacking = describe_lack(circumstances);
  std::string tried;
  for (const net::DialFailure& failure : circumstances.unreachable)
    tried += fmt::format("{}{}", tried.empty() ? ": " : ", ", failure.text);
  const std::string remedies = list_remedies(circumstances.unreachable);
  if (circumstances.peers == 0) {
    return {std::move(lacking), "no peer could be reached" + tried,
            remedies.empty() ? remedy_for_dial(DialCause::kNoAddress) : remedies};
  }
  if (circumstances.inventory != nullptr) {
    const auto table = circumstances.manifest->file_table();
    Entries withdrawn;
    for (const std::uint32_t entry : circumstances.withdrawn) {
      if (entry < table->size()) withdrawn.insert(entry);
    }
    if (!withdrawn.empty()) {
      return {
          std::move(lacking),
          fmt::format("a peer has withdrawn {}, which changed on its disk", list_names(*table, withdrawn)),
          "restore that and restart the seed, or seed it again and fetch the new link"};
    }
  }
  const std::string reason = fmt::format("no connected peer ({}) sends it", circumstances.peers);
  const char* remedy = "check that a peer with the whole share is running, and is not stopped";
  if (remedies.empty()) return {std::move(lacking), reason, remedy};
  // Fetchers may have found one another but not the seed, or these may be the seed's other addresses.
  return {std::move(lacking), fmt::format("{}, and these could not be reached{}", reason, tried),
          fmt::format("{}; or {}", remedies, remedy)};
}

}  // namespace freshet::status
