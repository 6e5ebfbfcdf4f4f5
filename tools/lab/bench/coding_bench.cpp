#include <numeric>

#include "core/backend/cpu_backend.hpp"
#include "core/coding/coder.hpp"
#include "tools/lab/bench/benchmarks.hpp"
#include "tools/lab/bench/daemon_batch.hpp"
#include "tools/lab/bench/ntl_peer.hpp"

namespace freshet::bench {
namespace {

// Whole generations, each to be encoded into as many packets as it has blocks.
std::vector<MixJob> encodings(Run& run, std::size_t blocks, std::size_t total_blocks) {
  std::vector<MixJob> jobs;
  for (std::size_t done = 0; done < total_blocks; done += blocks) {
    MixJob& job = jobs.emplace_back(MixJob{kWords, run.random_blocks(blocks), {}});
    for (std::size_t row = 0; row < blocks; ++row) job.weights.append_row(mixing_weights(blocks, run.rng()));
  }
  return jobs;
}

// Freivalds' test: a random combination of the packets, made once from them and once from the blocks.
void expect_encoded(Run& run, const MixJob& job, const Payloads& packets) {
  std::array sides{MixJob{kWords, packets, {}}, MixJob{kWords, job.inputs, {}}};
  const Coefficients probe = run.random_weights(job.weights.rows());
  Coefficients direct(job.inputs.size());
  for (std::size_t row = 0; row < probe.size(); ++row) {
    for (std::size_t j = 0; j < direct.size(); ++j)
      direct[j] = direct[j] + probe[row] * job.weights.row(row)[j];
  }
  sides[0].weights.append_row(probe);
  sides[1].weights.append_row(direct);
  const std::vector<Payloads> sums = CpuBackend().mix(sides);
  expect(same_bytes(sums[0].front(), sums[1].front()), "packets");
}

// With the inputs where they are; or for a daemon, from host memory to host memory.
template <class Job>
double call_seconds(Run& run, const DaemonBatch* daemon, std::vector<Job> jobs, Payloads Job::* inputs,
                    std::vector<Payloads> (Backend::*call)(std::span<const Job>),
                    std::vector<Payloads>& outputs) {
  if (daemon) {
    for (Job& job : jobs) job.*inputs = daemon->received(job.*inputs);
  }
  Backend& backend = daemon ? daemon->backend() : run.backend();
  return median_seconds([&] {
    outputs.clear();
    outputs = (backend.*call)(jobs);
    if (!daemon) return;
    for (const Payloads& payloads : outputs) {
      for (const PayloadRef& payload : payloads) expect(payload && !payload->bytes().empty(), "payloads");
    }
  });
}

double encoding_seconds(Run& run, const std::vector<MixJob>& jobs, const DaemonBatch* daemon = nullptr) {
  std::vector<MixJob> timed = jobs;
  for (MixJob& job : timed) job.inputs = run.resident(job.inputs);
  std::vector<Payloads> packets;
  const double seconds = call_seconds(run, daemon, std::move(timed), &MixJob::inputs, &Backend::mix, packets);
  for (std::size_t i = 0; i < jobs.size(); ++i) expect_encoded(run, jobs[i], packets[i]);
  return seconds;
}

// Of one call that inverts each matrix and recovers every block.
double decoding_seconds(Run& run, std::size_t blocks, std::size_t total_blocks,
                        const DaemonBatch* daemon = nullptr) {
  const std::vector<MixJob> sources = encodings(run, blocks, total_blocks);
  std::vector<Payloads> packets = run.backend().mix(sources);
  std::vector<std::size_t> wanted(blocks);
  std::iota(wanted.begin(), wanted.end(), 0);
  std::vector<DecodeJob> jobs;
  jobs.reserve(sources.size());
  for (std::size_t i = 0; i < sources.size(); ++i)
    jobs.push_back({kWords, std::move(packets[i]), sources[i].weights, wanted});

  std::vector<Payloads> decoded;
  const double seconds =
      call_seconds(run, daemon, std::move(jobs), &DecodeJob::packets, &Backend::decode, decoded);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    expect(std::ranges::equal(decoded[i], sources[i].inputs, same_bytes), "blocks");
  }
  return seconds;
}

// NTL's part is the product alone, with the inverse given.
std::optional<Peer> ntl_decoding(const MixJob& encoding) {
  const Payloads packets = CpuBackend().mix({&encoding, 1}).front();
  return ntl_product({kWords, packets, invert(encoding.weights).value()}, encoding.inputs);
}

void encode(Run& run, std::size_t blocks) {
  const std::size_t total_blocks = run.on_gpu() ? 4096 : 256;
  const std::vector<MixJob> jobs = encodings(run, blocks, total_blocks);
  Figure figure{static_cast<double>(total_blocks * kPacketBytes) / 1e9 / encoding_seconds(run, jobs)};
  if (!run.on_gpu()) figure.peer = ntl_product(jobs.front(), run.backend().mix({jobs.data(), 1}).front());
  run.report(figure);
  if (!run.on_gpu()) return;
  const DaemonBatch daemon(run);
  const std::size_t packets = std::max(blocks, DaemonBatch::kPackets);
  daemon.report(packets * kPacketBytes, encoding_seconds(run, encodings(run, blocks, packets), &daemon));
}

void decode(Run& run, std::size_t blocks) {
  const std::size_t total_blocks = run.on_gpu() ? 8192 : 128;
  Figure figure{static_cast<double>(total_blocks * kBlockBytes) / 1e9 /
                decoding_seconds(run, blocks, total_blocks)};
  if (!run.on_gpu()) figure.peer = ntl_decoding(encodings(run, blocks, blocks).front());
  run.report(figure);
  if (!run.on_gpu()) return;
  const DaemonBatch daemon(run);
  const std::size_t packets = std::max(blocks, DaemonBatch::kPackets);
  daemon.report(packets * kBlockBytes, decoding_seconds(run, blocks, packets, &daemon));
}

// Calls of the daemon's size, at n = 32.
void latency(Run& run) {
  constexpr std::size_t kBlocks = 32;
  const auto report = [&](const std::string& work, std::size_t packets, double seconds) {
    run.report({.value = 1e3 * seconds, .unit = "ms", .variant = work + std::to_string(packets)});
  };
  std::vector<MixJob> single{{kWords, run.random_blocks(kBlocks), {}}};
  single.front().weights.append_row(mixing_weights(kBlocks, run.rng()));
  report(".encode", 1, encoding_seconds(run, single));
  for (const std::size_t packets : {kBlocks, 4 * kBlocks}) {
    report(".encode", packets, encoding_seconds(run, encodings(run, kBlocks, packets)));
    report(".decode", packets, decoding_seconds(run, kBlocks, packets));
  }
}

}  // namespace

Benchmarks coding_benchmarks() {
  return {{"encode.n32", [](Run& run) { encode(run, 32); }},
          {"encode.n128", [](Run& run) { encode(run, 128); }},
          {"decode.n32", [](Run& run) { decode(run, 32); }},
          {"decode.n128", [](Run& run) { decode(run, 128); }},
          {"coding.latency", latency}};
}

}  // namespace freshet::bench
