#include "core/backend/cpu_backend.hpp"
#include "tools/lab/bench/benchmarks.hpp"
#include "tools/lab/bench/daemon_batch.hpp"

namespace freshet::bench {
namespace {

using Jobs = std::vector<RecordJob>;

constexpr std::size_t kKeys = 4;
constexpr std::size_t kCheckedRecords = 16;
constexpr std::size_t kPeerRecords = 256;

// Blocks and the records that OpenSSL makes of them, in the backend's host memory.
class Traffic {
 public:
  Traffic(Run& run, std::size_t count) : run_(run), plain_(run.random_blocks(count)) {
    const auto keys = run.rng().next<std::array<RecordKey, kKeys>>();
    for (std::size_t i = 0; i < count; ++i) {
      RecordSeal& seal = seals_.emplace_back(run.rng().next<RecordSeal>());
      seal.key = keys[i % kKeys];
      PayloadDraft draft = run.backend().allocate(kBlockBytes + kRecordTagBytes);
      gcm_seal(seal.key, seal.nonce, seal.header, plain_[i]->bytes(), draft.bytes, Isa::kPortable);
      sealed_.push_back(std::move(draft.payload));
    }
  }

  [[nodiscard]] const Payloads& plain() const { return plain_; }
  [[nodiscard]] const Payloads& sealed() const { return sealed_; }

  // These take copies, in any memory, of the first records.
  [[nodiscard]] double seconds_to_open(Backend& backend, std::span<const PayloadRef> sealed) const {
    return seconds(sealed, plain_, [&](const Jobs& jobs) { return backend.open(jobs); });
  }

  // Until every record is in host memory, as a socket needs it.
  [[nodiscard]] double seconds_to_seal(Backend& backend, std::span<const PayloadRef> plain) const {
    return seconds(plain, sealed_, [&](const Jobs& jobs) {
      Payloads records = backend.seal(jobs);
      for (const PayloadRef& record : records) std::ignore = record->bytes();
      return records;
    });
  }

 private:
  double seconds(std::span<const PayloadRef> inputs, const Payloads& expected,
                 const std::function<Payloads(const Jobs&)>& work) const {
    Jobs jobs;
    for (std::size_t i = 0; i < inputs.size(); ++i) jobs.push_back({seals_[i], inputs[i]});
    Payloads outputs;
    const double median = median_seconds([&] {
      outputs.clear();
      outputs = work(jobs);
    });
    expect(std::ranges::count(outputs, nullptr) == 0, "tags");
    for (std::size_t n = 0; n < kCheckedRecords; ++n) {
      const std::size_t i = run_.rng().below(outputs.size());
      expect(same_bytes(outputs[i], expected[i]), "records");
    }
    return median;
  }

  Run& run_;
  Payloads plain_;
  Payloads sealed_;
  std::vector<RecordSeal> seals_;
};

double gb_per_second(std::size_t records, double seconds) {
  return static_cast<double>(records * kBlockBytes) / 1e9 / seconds;
}

// The first figure opens records that are on the GPU. Sealing always ends in host memory, so the bus bounds
// it.
void aes256gcm(Run& run) {
  const std::size_t count = run.on_gpu() ? 8192 : kPeerRecords;
  const Traffic traffic(run, count);
  CpuBackend cpu(Isa::kPortable);  // At any other level, a CPU with VAES runs Freshet's own cipher.
  const Peer openssl{"OpenSSL AES-256-GCM",
                     gb_per_second(kPeerRecords, traffic.seconds_to_open(
                                                     cpu, std::span(traffic.sealed()).first(kPeerRecords)))};
  const auto report = [&](const char* variant, double seconds) {
    run.report({.value = gb_per_second(count, seconds), .peer = openssl, .variant = variant});
  };
  Backend& backend = run.backend();
  report("", traffic.seconds_to_open(backend, run.resident(traffic.sealed())));
  if (!run.on_gpu()) return;
  report(".open_from_host", traffic.seconds_to_open(backend, traffic.sealed()));
  report(".seal_to_host", traffic.seconds_to_seal(backend, run.resident(traffic.plain())));
  report(".host_to_host", traffic.seconds_to_seal(backend, traffic.plain()));
  const DaemonBatch daemon(run);
  const Payloads batch = daemon.received(std::span(traffic.sealed()).first(DaemonBatch::kPackets));
  daemon.report(batch.size() * kBlockBytes, traffic.seconds_to_open(daemon.backend(), batch));
}

// As the daemon calls it: opening from host memory, and sealing from the GPU.
void aes256gcm_latency(Run& run) {
  const Traffic traffic(run, 128);
  const Payloads resident = run.resident(traffic.plain());
  for (const std::size_t count : {1, 8, 32, 128}) {
    const auto report = [&](const std::string& step, double seconds) {
      run.report({.value = 1e3 * seconds, .unit = "ms", .variant = step + std::to_string(count)});
    };
    report(".open", traffic.seconds_to_open(run.backend(), std::span(traffic.sealed()).first(count)));
    report(".seal", traffic.seconds_to_seal(run.backend(), std::span(resident).first(count)));
  }
}

}  // namespace

Benchmarks cipher_benchmarks() {
  return {{"aes256gcm", aes256gcm}, {"aes256gcm.latency", aes256gcm_latency}};
}

}  // namespace freshet::bench
