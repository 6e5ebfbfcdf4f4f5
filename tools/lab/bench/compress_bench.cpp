#include <chrono>

#ifdef FRESHET_HAVE_ZSTD
#include <zstd.h>
#endif

#include "tools/lab/bench/benchmarks.hpp"
#include "tools/research/common/streams.hpp"
#include "tools/research/compress/command.hpp"
#include "tools/research/compress/files.hpp"
#include "tools/research/compress/sample.hpp"

namespace freshet::bench {
namespace {

constexpr std::size_t kInputBytesOnGpu = 1'000'000'000;
constexpr std::size_t kInputBytesOnCpu = 64'000'000;
constexpr std::size_t kSampleBytes = 64'000'000;  // It repeats, but far beyond any codec's window.
constexpr std::size_t kWarmUpBytes = 4'000'000;

// From the first bytes to the second; returns how many it wrote.
using Conversion = std::function<std::size_t(ByteView, MutableBytes)>;

struct Compressor {
  Conversion compress;
  Conversion decompress;
};

struct CompressorFigures {
  double ratio;
  double compress_rate;  // Both in GB/s of plain bytes.
  double decompress_rate;
  std::uint64_t fingerprint;  // Of the compressed file.
};

Compressor compressor_of(compress::Engine& engine, compress::Codec codec) {
  return {[&engine, codec](ByteView in, MutableBytes out) { return compress_memory(engine, codec, in, out); },
          [&engine](ByteView in, MutableBytes out) { return decompress_memory(engine, in, out); }};
}

// The file that FRESHET_BENCH_FILE names, or else the synthetic mix, repeated as often as it takes.
void fill_input(MutableBytes plain) {
  std::size_t period = std::min(kSampleBytes, plain.size());
  if (const char* name = secure_getenv("FRESHET_BENCH_FILE")) {
    period = lab::InputStream(name).read(plain);
    if (period == 0) throw Error("FRESHET_BENCH_FILE names an empty file; name another");
  } else {
    std::ranges::copy(compress::SampleMaker(1).mix(period), plain.begin());
  }
  for (std::size_t at = period; at < plain.size(); at += period) {
    std::copy_n(plain.data(), std::min(period, plain.size() - at), &plain[at]);
  }
}

double seconds_of_one_call(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The same three buffers serve every compressor.
class CompressionCourse {
 public:
  CompressionCourse(compress::Engine& engine, std::size_t size)
      : plain_(engine.allocate(size)),
        file_(engine.allocate(size + size / 100)),
        back_(engine.allocate(size)) {
    fill_input(plain_.bytes);
  }

  [[nodiscard]] CompressorFigures medians(const Compressor& compressor) const {
    return measure(compressor, plain_.bytes, median_seconds);
  }

  // One core takes seconds, so it is timed once, after a short warm-up.
  [[nodiscard]] CompressorFigures once(const Compressor& compressor) const {
    std::ignore = measure(compressor, plain_.bytes.first(kWarmUpBytes), seconds_of_one_call);
    return measure(compressor, plain_.bytes, seconds_of_one_call);
  }

 private:
  CompressorFigures measure(const Compressor& compressor, ByteView plain,
                            double (*seconds)(const std::function<void()>&)) const {
    const MutableBytes back = back_.bytes.first(plain.size());
    std::memset(file_.bytes.data(), 0xa5, plain.size());
    std::memset(back.data(), 0xa5, back.size());
    ByteView file;
    std::size_t size = 0;
    const double compressing =
        seconds([&] { file = file_.bytes.first(compressor.compress(plain, file_.bytes)); });
    const double decompressing = seconds([&] { size = compressor.decompress(file, back); });
    expect(size == plain.size() && std::memcmp(back.data(), plain.data(), size) == 0, "decompressed bytes");
    const auto bytes = static_cast<double>(size);
    return {bytes / static_cast<double>(file.size()), bytes / 1e9 / compressing, bytes / 1e9 / decompressing,
            std::hash<std::string_view>()(text_of(file))};
  }

  compress::HostMemory plain_;
  compress::HostMemory file_;
  compress::HostMemory back_;
};

void report_compressor(const Run& run, std::string_view name, const CompressorFigures& figures,
                       const std::optional<CompressorFigures>& twin = {}) {
  const auto report_rate = [&](const char* step, double CompressorFigures::* rate) {
    run.report({.value = figures.*rate,
                .peer = twin ? std::optional(Peer{"CPU twin", *twin.*rate}) : std::nullopt,
                .variant = fmt::format(".{}{}", name, step)});
  };
  run.report({.value = figures.ratio, .unit = "to 1", .variant = fmt::format(".{}.ratio", name)});
  report_rate(".encode", &CompressorFigures::compress_rate);
  report_rate(".decode", &CompressorFigures::decompress_rate);
}

#ifdef FRESHET_HAVE_ZSTD
std::size_t zstd_size(std::size_t result) {
  expect(ZSTD_isError(result) == 0, "zstd frames");
  return result;
}

Compressor zstd_at(int level) {
  return {[level](ByteView in, MutableBytes out) {
            return zstd_size(ZSTD_compress(out.data(), out.size(), in.data(), in.size(), level));
          },
          [](ByteView in, MutableBytes out) {
            return zstd_size(ZSTD_decompress(out.data(), out.size(), in.data(), in.size()));
          }};
}
#endif

// Host memory to host memory, with checksums.
void compression(Run& run) {
  const auto engine = compress::make_engine({.kind = run.on_gpu() ? BackendKind::kGpu : BackendKind::kCpu,
                                             .device = run.device(),
                                             .memory_bytes = 4 * kInputBytesOnGpu});
  const auto cpu = compress::make_cpu_engine();
  const CompressionCourse course(*engine, run.on_gpu() ? kInputBytesOnGpu : kInputBytesOnCpu);
  if (run.on_gpu()) run.report({.value = run.pinned_copy(kSampleBytes).value, .variant = ".pinned_copy"});
  for (const auto& [name, codec] : compress::kCodecs) {
    const CompressorFigures twin = course.once(compressor_of(*cpu, codec));
    if (!run.on_gpu()) {
      report_compressor(run, name, twin);
      continue;
    }
    const CompressorFigures gpu = course.medians(compressor_of(*engine, codec));
    expect(gpu.fingerprint == twin.fingerprint, "compressed bytes");
    report_compressor(run, name, gpu, twin);
  }
#ifdef FRESHET_HAVE_ZSTD
  for (const int level : {1, 3})
    report_compressor(run, fmt::format("zstd{}", level), course.once(zstd_at(level)));
#endif
}

}  // namespace

Benchmarks compress_benchmarks() { return {{"compress", compression}}; }

}  // namespace freshet::bench
