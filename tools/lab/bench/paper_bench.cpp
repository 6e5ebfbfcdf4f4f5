// Tsunami's comparisons, in its group and shape. They reach below the Backend interface, so they need CUDA.
#include "tools/lab/bench/benchmarks.hpp"

#ifdef FRESHET_HAVE_CUDA
#include "core/group/modp.hpp"
#include "gpu/device/payloads.hpp"
#include "gpu/hash/hasher.hpp"
#include "tools/lab/bench/hashing.hpp"
#include "tools/lab/bench/word_powers.hpp"

namespace freshet::bench {
namespace {

constexpr unsigned kWordPowerBlocks = 1024;

std::shared_ptr<gpu::Device> open_device(const Run& run) {
  return std::make_shared<gpu::Device>(run.device(), BackendOptions().memory_bytes);
}

// The same Montgomery product serves all three figures; only the method differs.
void paper_exponentiation(Run& run) {
  using Kernels = modp::Kernels<kPaperLimbs>;
  const auto key = HashKey::derive_public(modp1024(), kPaperWords);
  const Payloads blocks = paper_blocks(run, kWordPowerBlocks);
  const auto device = open_device(run);
  gpu::StreamContext lane(*device);
  const WordPowerTask task{
      .arithmetic = modp::Arithmetic(load_le<Limbs<kPaperLimbs>>(modp1024().modulus().data())),
      .words = kPaperWords,
      .radix_powers = lane.scratch<PaperResidue>(kPaperWords * kRadixDigits),
      .blocks = gpu::locate(lane, blocks, gpu::Reads::kOften),
      .block_count = kWordPowerBlocks,
      .word_powers = lane.scratch<PaperResidue>(kPaperWords * kWordPowerBlocks)};
  launch_radix_powers(lane.stream(), reinterpret_cast<const PaperResidue*>(lane.upload(key->generators())),
                      task);

  const auto rate_of = [&](void (*launch_powers)(gpu::StreamHandle, const WordPowerTask&)) {
    const MutableBytes hashes = lane.mapped<std::uint8_t>(kWordPowerBlocks * sizeof(PaperResidue));
    return hash_rate(run, *key, blocks, [&] {
      launch_powers(lane.stream(), task);
      Kernels::multiply_columns(lane.stream(),
                                {task.arithmetic, task.word_powers, task.words, task.block_count});
      Kernels::join_windows(lane.stream(), {.arithmetic = task.arithmetic,
                                            .products = task.word_powers,
                                            .windows = 1,
                                            .count = task.block_count,
                                            .plain_results = reinterpret_cast<PaperResidue*>(hashes.data())});
      lane.wait();
      return Bytes(hashes.begin(), hashes.end());
    });
  };
  const Peer binary{"the binary method", rate_of(launch_binary_powers)};
  run.report({.value = binary.value, .variant = ".binary"});
  run.report({.value = rate_of(launch_precomputed_powers), .peer = binary, .variant = ".precomputed"});
  run.report({.value = resident_hash_rate(run, *key, blocks), .peer = binary, .variant = ".tables"});
}

// From host memory to hashes on the host.
void compare_overlap(Run& run, const HashKey& key, const Payloads& blocks) {
  const auto device = open_device(run);
  gpu::Hasher hasher(*device);
  const auto rate_with = [&](gpu::Overlap overlap) {
    return hash_rate(run, key, blocks, [&] { return hasher.hash(key, blocks, overlap); });
  };
  const Peer off{"overlap off", rate_with(gpu::Overlap::kOff)};
  run.report(
      {.value = rate_with(gpu::Overlap::kOn), .peer = off, .variant = "." + std::string(key.group().name())});
}

void paper_overlap(Run& run) {
  compare_overlap(run, *HashKey::derive_public(modp1024(), kPaperWords),
                  paper_blocks(run, kGpuPaperBlocks / 2));
  compare_overlap(run, *HashKey::derive_public(ristretto255(), kWords), run.random_blocks(4096));
}

}  // namespace

Benchmarks paper_benchmarks() {
  return {{"paper.exponentiation", paper_exponentiation, true}, {"paper.overlap", paper_overlap, true}};
}

}  // namespace freshet::bench
#else
freshet::bench::Benchmarks freshet::bench::paper_benchmarks() { return {}; }
#endif
