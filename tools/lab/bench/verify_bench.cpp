#include "core/group/modp.hpp"
#include "tools/lab/bench/arrivals.hpp"
#include "tools/lab/bench/benchmarks.hpp"
#include "tools/lab/bench/daemon_batch.hpp"

namespace freshet::bench {
namespace {

constexpr std::size_t kBatchPackets = 1024;

// Also makes sure that the same check catches one flipped bit.
double seconds_to_check(Run& run, const Arrivals& arrivals, std::size_t count,
                        const DaemonBatch* daemon = nullptr) {
  const std::span packets = arrivals.packets().first(count);
  std::vector batch(packets.begin(), packets.end());
  Backend& backend = daemon ? daemon->backend() : run.backend();
  if (daemon) {
    for (UncheckedPacket& packet : batch) packet.payload = daemon->received({&packet.payload, 1}).front();
  }
  std::vector<Verdict> verdicts;
  const auto check = [&] {
    verdicts = check_packets(backend, arrivals.key(), batch, VerifyMode::kBatch, run.rng());
  };
  const double seconds = median_seconds(check);
  expect(verdicts == std::vector(count, Verdict::kGood), "verdicts");

  // check_packets would hide a backend that refuses everything, by asking the CPU.
  const UncheckedPacket& first = batch.front();
  const HashEquation alone{{first.payload},
                           {Scalar::from_u64(1)},
                           Bytes(first.block_hashes.begin(), first.block_hashes.end()),
                           Coefficients(first.vector.begin(), first.vector.end())};
  expect(backend.holds(arrivals.key(), alone), "verdicts");

  const std::size_t victim = run.rng().below(count);
  const ByteView honest = batch[victim].payload->bytes();
  Bytes polluted(honest.begin(), honest.end());
  polluted[run.rng().below(polluted.size())] ^= 1;
  batch[victim].payload = copy_to_payload(polluted);
  check();
  expect(verdicts[victim] == Verdict::kBad, "verdicts");
  return seconds;
}

void verify_batch(Run& run) {
  constexpr std::size_t kBytes = kBatchPackets * kPacketBytes;
  const Arrivals arrivals(run, ristretto255(), kBatchPackets);
  const double rate = kBytes / 1e9 / seconds_to_check(run, arrivals, kBatchPackets);
  Payloads payloads;
  for (const UncheckedPacket& packet : arrivals.packets()) payloads.push_back(packet.payload);
  run.report({rate, run.on_gpu() ? run.pinned_copy(kBytes) : openssl_sha256(payloads)});
  if (!run.on_gpu()) return;
  const DaemonBatch daemon(run);
  daemon.report(DaemonBatch::kPackets * kPacketBytes,
                seconds_to_check(run, arrivals, DaemonBatch::kPackets, &daemon));
}

void verify_latency(Run& run, const Group& group) {
  const Arrivals arrivals(run, group, 512);
  for (const std::size_t count : {1, 32, 128, 512}) {
    run.report({.value = 1e3 * seconds_to_check(run, arrivals, count),
                .unit = "ms",
                .variant = ".batch" + std::to_string(count)});
  }
}

// What a fetcher spends once on the CPU: validating a manifest's generators, and its first hash with them.
void verify_startup(Run& run) {
  const PublisherKey secret(ristretto255(), kWords);
  const Bytes generators = secret.generators();
  const PayloadRef block = run.random_blocks(1).front();
  const WordView words(block->bytes(), kWords);
  Bytes hash;
  const double seconds = median_seconds([&] { hash = HashKey(ristretto255(), generators).hash(words); });
  expect(hash == secret.hash(words), "hashes");
  run.report({.value = 1e3 * seconds, .unit = "ms"});
}

}  // namespace

Benchmarks verify_benchmarks() {
  return {{"verify.batch", verify_batch},
          {"verify.startup", verify_startup},
          {"verify.latency", [](Run& run) { verify_latency(run, ristretto255()); }},
          {"verify.latency.modp1024", [](Run& run) { verify_latency(run, modp1024()); }},
          {"verify.latency.modp2048", [](Run& run) { verify_latency(run, modp2048()); }}};
}

}  // namespace freshet::bench
