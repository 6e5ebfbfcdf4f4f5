#include <deque>

#include "core/coding/coder.hpp"
#include "core/group/modp.hpp"
#include "core/hash/batch_check.hpp"
#include "core/hash/publisher_key.hpp"
#include "tools/lab/bench/benchmarks.hpp"
#include "tools/lab/bench/daemon_batch.hpp"

namespace freshet::bench {
namespace {

constexpr std::size_t kBlocks = 32;
constexpr std::size_t kBatchPackets = 1024;

// Dense packets in host memory, 32 to a generation, as a fetcher holds them before their check.
class Arrivals {
 public:
  Arrivals(Run& run, const Group& group, std::size_t count)
      : run_(run), secret_(group, kWords), key_(group, secret_.generators()) {
    while (packets_.size() < count) add_generation();
  }

  // Also makes sure that the same check catches one flipped bit.
  double seconds_to_check(std::size_t count, const DaemonBatch* daemon = nullptr) {
    std::vector batch(packets_.begin(), packets_.begin() + static_cast<std::ptrdiff_t>(count));
    Backend& backend = daemon ? daemon->backend() : run_.backend();
    if (daemon) {
      for (UncheckedPacket& packet : batch) packet.payload = daemon->received({&packet.payload, 1}).front();
    }
    std::vector<Verdict> verdicts;
    const auto check = [&] {
      verdicts = check_packets(backend, key_, batch, VerifyMode::kBatch, run_.rng());
    };
    const double seconds = median_seconds(check);
    expect(verdicts == std::vector(count, Verdict::kGood), "verdicts");

    // check_packets would hide a backend that refuses everything, by asking the CPU.
    const UncheckedPacket& first = batch.front();
    const HashEquation alone{{first.payload},
                             {Scalar::from_u64(1)},
                             Bytes(first.block_hashes.begin(), first.block_hashes.end()),
                             Coefficients(first.vector.begin(), first.vector.end())};
    expect(backend.holds(key_, alone), "verdicts");

    const std::size_t victim = run_.rng().below(count);
    const ByteView honest = batch[victim].payload->bytes();
    Bytes polluted(honest.begin(), honest.end());
    polluted[run_.rng().below(polluted.size())] ^= 1;
    batch[victim].payload = copy_to_payload(polluted);
    check();
    expect(verdicts[victim] == Verdict::kBad, "verdicts");
    return seconds;
  }

  [[nodiscard]] Payloads payloads() const {
    Payloads all;
    for (const UncheckedPacket& packet : packets_) all.push_back(packet.payload);
    return all;
  }

 private:
  struct Generation {
    MixJob encoding;
    Bytes hashes;
  };

  void add_generation() {
    auto& [job, hashes] =
        generations_.emplace_back(Generation{{kWords, run_.random_blocks(kBlocks), {}}, {}});
    for (const PayloadRef& block : job.inputs) {
      append(hashes, secret_.hash(WordView(block->bytes(), kWords)));
      job.weights.append_row(mixing_weights(kBlocks, run_.rng()));
    }
    const Payloads coded = run_.received(run_.backend().mix({&job, 1}).front());
    for (std::size_t i = 0; i < kBlocks; ++i) packets_.push_back({0, hashes, job.weights.row(i), coded[i]});
  }

  Run& run_;
  PublisherKey secret_;
  HashKey key_;
  std::deque<Generation> generations_;
  std::vector<UncheckedPacket> packets_;
};

void verify_batch(Run& run) {
  constexpr std::size_t kBytes = kBatchPackets * kPacketBytes;
  Arrivals arrivals(run, ristretto255(), kBatchPackets);
  const double rate = kBytes / 1e9 / arrivals.seconds_to_check(kBatchPackets);
  run.report({rate, run.on_gpu() ? run.pinned_copy(kBytes) : openssl_sha256(arrivals.payloads())});
  if (!run.on_gpu()) return;
  const DaemonBatch daemon(run);
  daemon.report(DaemonBatch::kPackets * kPacketBytes,
                arrivals.seconds_to_check(DaemonBatch::kPackets, &daemon));
}

void verify_latency(Run& run, const Group& group) {
  Arrivals arrivals(run, group, 512);
  for (const std::size_t count : {1, 32, 128, 512}) {
    run.report({.value = 1e3 * arrivals.seconds_to_check(count),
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
