// One generation goes from a seed through a relay to a receiver, which also meets a liar.
#include <cstdio>
#include <numeric>

#include "core/backend/cpu_backend.hpp"
#include "core/coding/coder.hpp"
#include "core/coding/subspace.hpp"
#include "core/hash/batch_check.hpp"

namespace {

using namespace freshet;

constexpr std::size_t kWords = 64;
constexpr std::size_t kBlocks = 8;

struct Packet {
  Coefficients vector;
  PayloadRef payload;
};

// Encodes if the packets are source blocks, and recodes if they are combinations.
Packet mix(Backend& backend, const std::vector<Packet>& held, Rng& rng) {
  Recoder recoder(kBlocks, rng);
  MixJob job{.words = kWords};
  for (const Packet& packet : held) {
    recoder.add_coded(packet.vector);
    job.inputs.push_back(packet.payload);
  }
  job.weights.append_row(recoder.weights());
  return {recoder.vector(), backend.mix({&job, 1}).front().front()};
}

Packet spoil(const Packet& packet) {
  Bytes bytes(packet.payload->bytes().begin(), packet.payload->bytes().end());
  bytes.front() ^= 1;
  return {packet.vector, copy_to_payload(bytes)};
}

int fail(const char* cause) {
  std::fprintf(stderr, "%s\n", cause);
  return 1;
}

}  // namespace

int main() {
  CpuBackend backend;
  Rng rng = Rng::from_entropy();

  // The seed publishes the hashes of its blocks.
  Payloads blocks;
  std::vector<Packet> at_seed;
  for (std::size_t i = 0; i < kBlocks; ++i) {
    blocks.push_back(copy_to_payload(rng.bytes(kWords * kSourceWordBytes)));
    at_seed.push_back({unit_vector(kBlocks, i), blocks.back()});
  }
  const auto key = HashKey::derive_public(ristretto255(), kWords);
  const Bytes hashes = backend.hash(*key, blocks);
  const auto is_good = [&](const Packet& packet) {
    const UncheckedPacket unchecked{0, hashes, packet.vector, packet.payload};
    return check_packets(backend, *key, {&unchecked, 1}, VerifyMode::kBatch, rng).front() == Verdict::kGood;
  };

  // The relay never decodes.
  std::vector<Packet> at_relay;
  for (Subspace span(kBlocks); !span.is_full();) {
    const Packet packet = mix(backend, at_seed, rng);
    if (!is_good(packet)) return fail("an encoded packet was rejected");
    if (span.insert(packet.vector)) at_relay.push_back(packet);
  }

  DecodeJob job{.words = kWords, .wanted = std::vector<std::size_t>(kBlocks)};
  std::iota(job.wanted.begin(), job.wanted.end(), 0);
  for (Subspace span(kBlocks); !span.is_full();) {
    const Packet packet = mix(backend, at_relay, rng);
    if (is_good(spoil(packet))) return fail("a false packet passed");
    if (!is_good(packet)) return fail("a recoded packet was rejected");
    if (!span.insert(packet.vector)) continue;
    job.vectors.append_row(packet.vector);
    job.packets.push_back(packet.payload);
  }

  const Payloads decoded = backend.decode({&job, 1}).front();
  for (std::size_t i = 0; i < kBlocks; ++i) {
    if (!decoded[i] || !std::ranges::equal(decoded[i]->bytes(), blocks[i]->bytes()))
      return fail("a block differs");
  }
  std::printf("%zu blocks encoded, recoded, checked and decoded\n", kBlocks);
}
