// Datagrams from anyone on the LAN, and the schedule that they drive.
#include "daemon/peers/discovery/datagram.hpp"
#include "daemon/peers/discovery/schedule.hpp"
#include "tests/fuzz/target.hpp"

namespace freshet::fuzz {
namespace {

using namespace discovery;

constexpr manifest::Secret kSecret{2};
constexpr std::array kEntries{Entry{{1}, Kind::kQuery}, Entry{{2}, Kind::kSeeking},
                              Entry{{3}, Kind::kServing}};

const manifest::Secret* secret_of(const Tag& tag) {
  return std::ranges::count(kEntries, tag, &Entry::tag) != 0 ? &kSecret : nullptr;
}

Sender sender(bool is_advertised) {
  const std::uint8_t host = is_advertised ? 8 : 7;
  return {{{{{3}}, 4}, Endpoint::from_address(Bytes{192, 0, 2, host}, 7441)}, is_advertised};
}

void check_falls_quiet(const Heard& heard) {
  Schedule schedule{Rng(heard.peer.name.instance)};
  for (const Entry& entry : kEntries) schedule.join({}, entry.tag);
  for (const Entry& entry : heard.entries) schedule.on_heard({}, heard.peer.name.instance, entry);
  for (int turn = 0; schedule.next_deadline() != kNever; ++turn) {
    require(turn < 8 && schedule.take_due(schedule.next_deadline()).size() <= kEntries.size(),
            "one datagram draws few in reply");
  }
}

void fuzz_discovery(ByteView input) {
  const auto heard = unless_refused<InvalidData>(
      [&] { return decode_datagram(input, sender(false).peer.endpoint, secret_of); });
  if (!heard) return;
  require(may_advertise(heard->peer.endpoint), "a sighting can be dialled");
  for (const Entry& entry : heard->entries) {
    require(std::ranges::count(kEntries, entry) == 1 &&
                (heard->peer == sender(false).peer || heard->peer == sender(true).peer),
            "only what a holder of the link said is believed");
  }
  check_falls_quiet(*heard);
}

std::vector<Bytes> datagrams() {
  return {encode_datagrams(sender(false), kEntries, secret_of).at(0),
          encode_datagrams(sender(true), kEntries, secret_of).at(0)};
}

}  // namespace

const Target kDiscovery{"discovery", fuzz_discovery, datagrams};

}  // namespace freshet::fuzz
