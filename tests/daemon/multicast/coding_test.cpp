// Datagrams, repairs and their assembly.
#include <numeric>

#include <gtest/gtest.h>

#include "core/coding/coder.hpp"
#include "daemon/multicast/assembler.hpp"

namespace freshet::multicast {
namespace {

const manifest::Ticket kTicket{{1}, {2}};
const protocol::GroupStream kStream{{3}, 45, false};

Layout layout_of(std::uint32_t block_words, std::size_t slice_words) {
  return {{block_words, 32, std::uint64_t{1000} * block_words * kSourceWordBytes}, slice_words};
}

// One batch as its sender would send it, with repairs to spare.
struct SentBatch {
  SentBatch(const Layout& given, Rng& rng, std::uint32_t number = 7)
      : layout(given), batch{number, BlockIndex{rng.below(500)}, 1 + rng.below(given.max_batch_blocks())} {
    for (std::size_t i = 0; i < batch.blocks; ++i)
      blocks.push_back(copy_to_payload(rng.bytes(layout.geometry.block_bytes())));
    repairs = make_repairs(layout, batch, blocks, slices(), kMaxIndices - slices());
  }

  [[nodiscard]] std::size_t slices() const { return layout.slices_in(batch); }
  [[nodiscard]] Datagram datagram(std::size_t index, std::uint64_t first_sequence = 1) const {
    const ByteView body =
        index < slices()
            ? blocks[layout.block_of(index)]->bytes().subspan(layout.offset_of(index), layout.bytes_in(index))
            : ByteView(repairs).subspan((index - slices()) * layout.repair_bytes(), layout.repair_bytes());
    return {first_sequence + index, batch, index, body};
  }

  Layout layout;
  Batch batch;
  Payloads blocks;
  Bytes repairs;
};

std::vector<protocol::RepairNeed> needs_of(Assembler& assembler, Instant now = {}) {
  return assembler.review(now, [](BlockIndex /*block*/) { return true; });
}

// The bytes were made with another implementation of HMAC and AES-GCM, from docs/protocol.md.
TEST(Golden, MulticastGroupAndDatagram) {
  EXPECT_EQ(group_address(kTicket, kStream).text(), "239.255.131.12:7442");
  EXPECT_EQ(group_address(kTicket, {{3}, 44, true}).text(), "[ff12::8cae:793f]:7442");
  Bytes sealed;
  DatagramCipher(kTicket, kStream)
      .seal_onto(sealed, {0x0102030405, {9, BlockIndex{300}, 4}, 5, bytes_of("ab")});
  EXPECT_EQ(to_hex(sealed), "050403020100502a4f93670cf8bdd7c37b0c94cf6835e00934d30c663d92b06182dc");
}

TEST(MulticastDatagram, OpensOnlyUnchangedAndUnderItsOwnStream) {
  Bytes sealed;
  DatagramCipher(kTicket, kStream)
      .seal_onto(sealed, {std::uint64_t{1} << 30, {9, BlockIndex{300}, 4}, 5, bytes_of("ab")});
  DatagramCipher cipher(kTicket, kStream);
  for (std::size_t bit = 0; bit < 8 * sealed.size(); ++bit) {
    Bytes changed = sealed;
    changed[bit / 8] ^= static_cast<std::uint8_t>(1U << bit % 8);
    EXPECT_FALSE(cipher.open(changed)) << bit;
    changed.assign(sealed.begin(), sealed.begin() + static_cast<std::ptrdiff_t>(bit / 8));
    EXPECT_FALSE(cipher.open(changed));
  }
  for (DatagramCipher other : {DatagramCipher({{1}, {9}}, kStream), DatagramCipher({{9}, {2}}, kStream),
                               DatagramCipher(kTicket, {{4}, 45}), DatagramCipher(kTicket, {{3}, 44})}) {
    Bytes copy = sealed;
    EXPECT_FALSE(other.open(copy));
  }
  const Datagram opened = cipher.open(sealed).value();
  EXPECT_EQ(opened.sequence, std::uint64_t{1} << 30);
  EXPECT_TRUE(opened.batch == (Batch{9, BlockIndex{300}, 4}));
  EXPECT_EQ(opened.index, 5);
  EXPECT_EQ(text_of(opened.body), "ab");
}

TEST(MulticastDatagram, ARepairFitsThePacketAtEveryMtu) {
  const manifest::Geometry geometry{kMaxBlockWords};
  for (const bool is_v6 : {false, true}) {
    for (const std::size_t mtu : {1280, 1450, 1500, 9000}) {
      const Layout layout{geometry, slice_words_for(geometry, mtu, is_v6)};
      const std::size_t packet = (is_v6 ? 48 : 28) + kDatagramOverheadBytes + layout.repair_bytes();
      EXPECT_TRUE(layout.is_usable());
      EXPECT_LE(packet, std::min<std::size_t>(mtu, 1500));
      EXPECT_GT(packet + kCodedWordBytes, std::min<std::size_t>(mtu, 1500));
    }
    EXPECT_FALSE((Layout{geometry, slice_words_for(geometry, 68, is_v6)}.is_usable()));
  }
}

TEST(MulticastRepair, IsTheCombinationThatTheProtocolNames) {
  Rng rng(1);
  const SentBatch sent(layout_of(10, 4), rng, 0x01020304);
  const std::size_t index = sent.slices() + 1;
  const Coefficients weights =
      expand_vector_seed({4, 3, 2, 1, static_cast<std::uint8_t>(index)}, sent.slices());
  for (std::size_t word = 0; word < 4; ++word) {
    Scalar sum{};
    for (std::size_t slice = 0; slice < sent.slices(); ++slice) {
      const std::size_t at = slice % 3 * 4 + word;
      if (at < 10) sum = sum + weights[slice] * WordView(sent.blocks[slice / 3]->bytes(), 10)[at];
    }
    EXPECT_TRUE(WordView(sent.datagram(index).body, 4)[word] == sum);
  }
}

TEST(MulticastRepair, AnyRepairsMendAsManyLossesOfAnyKind) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Rng rng(seed);
    const std::array layouts{layout_of(2048, 45), layout_of(8192, 44), layout_of(1, 1), layout_of(50, 7)};
    const SentBatch sent(layouts.at(seed % layouts.size()), rng);
    std::vector<std::size_t> indices(kMaxIndices);
    std::iota(indices.begin(), indices.end(), 0);
    const auto middle = indices.begin() + static_cast<std::ptrdiff_t>(sent.slices());
    const std::size_t lost = rng.below(std::min(sent.slices(), kMaxRepairedSlices + 1));

    Assembler assembler(sent.layout, 0);
    for (const std::size_t index : rng.sample<std::size_t>({indices.begin(), middle}, sent.slices() - lost))
      assembler.add({}, sent.datagram(index));
    std::uint32_t needed = static_cast<std::uint32_t>(lost);
    for (const std::size_t index : rng.sample<std::size_t>({middle, indices.end()}, lost)) {
      EXPECT_TRUE(needs_of(assembler) == (std::vector<protocol::RepairNeed>{{7, needed--}}));
      assembler.add({}, sent.datagram(index));
      assembler.add({}, sent.datagram(index));
    }
    EXPECT_TRUE(needs_of(assembler).empty());
    EXPECT_EQ(assembler.repairable().size(), lost > 0 ? 1 : 0);
    for (const PartialBatch& partial : assembler.repairable())
      std::ranges::move(apply_repairs(sent.layout, partial), std::back_inserter(assembler.blocks()));

    std::ranges::sort(assembler.blocks(), {}, &Block::index);
    ASSERT_EQ(assembler.blocks().size(), sent.batch.blocks);
    for (std::size_t i = 0; i < sent.batch.blocks; ++i) {
      EXPECT_EQ(assembler.blocks()[i].index, sent.batch.block(i));
      EXPECT_TRUE(std::ranges::equal(assembler.blocks()[i].payload->bytes(), sent.blocks[i]->bytes()));
    }
  }
}

TEST(MulticastAssembler, CountsEachDatagramOnceAndIsNotReopenedByAReplay) {
  Rng rng(2);
  const SentBatch sent(layout_of(2048, 45), rng);
  Assembler assembler(sent.layout, 0);
  for (int round = 0; round < 2; ++round) {
    for (std::size_t index = 0; index < sent.slices(); ++index) assembler.add({}, sent.datagram(index, 100));
  }
  assembler.add({}, {.sequence = 100 + sent.slices() + 5});
  EXPECT_EQ(assembler.counts().received, sent.slices() + 1);
  EXPECT_EQ(assembler.counts().lost(), 5);
  EXPECT_EQ(assembler.blocks().size(), sent.batch.blocks);
  EXPECT_FALSE(assembler.awaits_repairs());
}

TEST(MulticastAssembler, GivesUpOnABatchThatGetsNoRepairsAndForgetsOneThatIsNotWanted) {
  Rng rng(3);
  const SentBatch sent(layout_of(2048, 45), rng);
  for (const bool is_wanted : {true, false}) {
    Assembler assembler(sent.layout, 0);
    for (std::size_t index = 1; index < sent.slices(); ++index) assembler.add({}, sent.datagram(index));
    const auto wants = [is_wanted](BlockIndex /*block*/) { return is_wanted; };
    EXPECT_EQ(assembler.review(Instant{} + kRepairTimeout, wants).size(), is_wanted ? 1 : 0);
    EXPECT_TRUE(assembler.review(Instant{} + 2 * kRepairTimeout, wants).empty());
    EXPECT_EQ(assembler.counts().abandoned, is_wanted ? sent.slices() - 1 : 0);
  }
}

TEST(MulticastAssembler, TakesDatagramsForLostWhileNobodyTakesItsBlocks) {
  Rng rng(4);
  const Layout layout = layout_of(50, 7);
  Assembler assembler(layout, 0);
  std::uint64_t sequence = 1;
  for (std::uint32_t number = 0; number < 60; ++number) {
    const SentBatch sent(layout, rng, number);
    for (std::size_t index = 0; index < sent.slices(); ++index)
      assembler.add({}, sent.datagram(index, sequence));
    sequence += sent.slices();
  }
  EXPECT_LE(assembler.blocks().size(), 8 * layout.max_batch_blocks());
  EXPECT_GT(assembler.counts().lost(), sequence / 2);
}

TEST(MulticastAssembler, RefusesWhatNoHonestSenderSeals) {
  const Layout layout = layout_of(2048, 45);
  const Bytes slice(layout.full_slice_bytes());
  const Bytes past_the_modulus(layout.repair_bytes(), 0xff);
  Assembler assembler(layout, 0);
  for (const Datagram& datagram : {Datagram{0, {}, 0, {}}, Datagram{999, {0, BlockIndex{999}, 2}, 0, slice},
                                   Datagram{999, {0, {}, 5}, 0, slice}, Datagram{999, {0, {}, 4}, 45, slice},
                                   Datagram{999, {0, {}, 4}, 184, slice}, Datagram{3, {0, {}, 4}, 3, slice},
                                   Datagram{999, {0, {}, 4}, 184, past_the_modulus}})
    EXPECT_THROW(assembler.add({}, datagram), InvalidData);
}

}  // namespace
}  // namespace freshet::multicast
