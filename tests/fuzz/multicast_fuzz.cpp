// Datagrams from anyone on the LAN, and from a holder of the link; and listeners' reports.
#include <utility>

#include "daemon/multicast/assembler.hpp"
#include "daemon/multicast/transmitter.hpp"
#include "tests/fuzz/input.hpp"
#include "tests/fuzz/target.hpp"

namespace freshet::fuzz {
namespace {

using namespace multicast;

const manifest::Ticket kTicket{{1}, {2}};
const protocol::GroupStream kStream{{3}, 2};
const Layout kLayout{{3, 4, std::uint64_t{200} * 3 * kSourceWordBytes}, 2};
constexpr Duration kStep = std::chrono::milliseconds(30);

void take_output(Assembler& assembler) {
  for (const PartialBatch& partial : std::exchange(assembler.repairable(), {}))
    std::ranges::move(apply_repairs(kLayout, partial), std::back_inserter(assembler.blocks()));
  for (const auto& [index, payload] : std::exchange(assembler.blocks(), {})) {
    require(raw(index) < kLayout.geometry.blocks() && payload->size() == kLayout.geometry.block_bytes(),
            "a block is one of the share's");
  }
}

// Each piece is heard as it is, and then sealed as a holder of the link could: a byte each of sequence
// number, batch, first block, length and index, and then the body.
void fuzz_datagrams(ByteView bytes) {
  DatagramCipher cipher(kTicket, kStream);
  Assembler assembler(kLayout, 0);
  Instant now{};
  for (const Bytes& piece : Input(bytes).pieces()) {
    Bytes heard = piece;
    require(!cipher.open(heard), "nothing opens that was not sealed");
    if (piece.size() < 5) continue;
    heard.clear();
    const std::uint64_t sequence = piece[0] < 128 ? piece[0] : std::uint64_t{1} << (piece[0] % 48);
    cipher.seal_onto(
        heard, {sequence, {piece[1], BlockIndex{piece[2]}, piece[3]}, piece[4], ByteView(piece).subspan(5)});
    unless_refused<InvalidData>([&] {
      assembler.add(now += kStep, cipher.open(heard).value());
      take_output(assembler);
      return true;
    });
    for (const protocol::RepairNeed& need :
         assembler.review(now, [](BlockIndex block) { return raw(block) != 9; }))
      require(need.repairs >= 1 && need.repairs <= kMaxRepairedSlices, "a need can be met");
    require(assembler.counts().received <= assembler.counts().expected, "no more came than was sent");
  }
}

std::vector<Bytes> mended_batch() {
  Bytes slice{1, 0, 0, 1, 0};
  slice.resize(5 + kLayout.full_slice_bytes());
  Bytes repair{3, 0, 0, 1, 2};
  repair.resize(5 + kLayout.repair_bytes());
  return {with_pieces({}, {slice, repair})};
}

// Whatever listeners say, the sender's datagrams are well formed, and no nonce comes twice.
void fuzz_reports(ByteView bytes) {
  const PayloadRef block = copy_to_payload(Bytes(kLayout.geometry.block_bytes(), 7));
  const auto load = [&](std::span<const BlockIndex> blocks) { return Payloads(blocks.size(), block); };
  Transmitter transmitter(kTicket, kStream, kLayout, load, 1e4);
  DatagramCipher cipher(kTicket, kStream);
  Instant now = Instant{} + std::chrono::hours(1);
  std::uint64_t sent = 0;
  for (const Bytes& piece : Input(bytes).pieces()) {
    const auto message = unless_refused<InvalidData>([&] { return protocol::decode_control(piece); });
    const auto* report = message ? std::get_if<protocol::GroupReport>(&*message) : nullptr;
    if (report == nullptr) continue;
    const PeerId peer{1 + report->received % 3};
    report->is_listening ? transmitter.on_report(now, peer, *report) : transmitter.remove(peer);
    const double rate =
        transmitter.advance(now += kStep, report->received % 2 == 0, report->needs.size() == 1).rate;
    require(rate >= 1 && rate <= 1e9, "the rate is a number");
    transmitter.enqueue({0, BlockIndex{5}, 2});
    net::Burst burst;
    for (int turn = 0; turn < 3; ++turn, now += kStep) {
      transmitter.next_burst(now, burst);
      for (MutableBytes rest = burst.bytes; !rest.empty();) {
        const std::size_t size = std::min(rest.size(), burst.datagram_bytes);
        const Datagram datagram = cipher.open(rest.first(size)).value();
        validate_datagram(kLayout, datagram);
        require(datagram.sequence == ++sent, "datagrams are numbered in order");
        rest = rest.subspan(size);
      }
    }
  }
}

std::vector<Bytes> reports() {
  std::vector<Bytes> pieces;
  for (const protocol::GroupReport& report :
       {protocol::GroupReport{true}, {true, 1, 3}, {true, 5, 3, kStep, {}, {{0, 1}, {1, 2}}}, {}})
    pieces.push_back(protocol::encode_control(report));
  return {with_pieces({}, pieces)};
}

}  // namespace

const Target kGroupDatagrams{"group-datagrams", fuzz_datagrams, mended_batch};
const Target kGroupReports{"group-reports", fuzz_reports, reports};

}  // namespace freshet::fuzz
