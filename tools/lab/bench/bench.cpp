#include "tools/lab/bench/bench.hpp"

#include <cstdio>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/lab/bench/benchmarks.hpp"

namespace freshet::bench {
namespace {

Benchmarks all_benchmarks() {
  Benchmarks all;
  for (const auto family :
       {hash_benchmarks, verify_benchmarks, coding_benchmarks, digest_benchmarks, cipher_benchmarks,
        bignum_benchmarks, paper_benchmarks, fhe_benchmarks, crypt_benchmarks, compress_benchmarks}) {
    std::ranges::copy(family(), std::back_inserter(all));
  }
  return all;
}

Benchmark find_benchmark(const std::string& name) {
  const Benchmarks all = all_benchmarks();
  const auto found = std::ranges::find(all, name, &Benchmark::name);
  if (found == all.end()) {
    throw Error(fmt::format("there is no benchmark '{}'; choose from {}", name, fmt::join(names(), ", ")));
  }
  return *found;
}

// Every string here is the program's own, and needs no escaping.
void print_json(const std::string& name, const Figure& figure, std::string_view backend) {
  fmt::print(R"({{"name":"{}","value":{:.5g},"unit":"{}","backend":"{}")", name, figure.value, figure.unit,
             backend);
  if (backend == "cpu") fmt::print(R"(,"isa":"{}")", isa_name(best_isa()));
  if (const auto& peer = figure.peer) {
    fmt::print(R"(,"ratio":{:.4g},"peer":"{}","peer_value":{:.5g})", figure.value / peer->value, peer->name,
               peer->value);
  }
  fmt::print("}}\n");
}

void print_row(const std::string& name, const Figure& figure) {
  fmt::print("{:<28} {:>10.4g} {}", name, figure.value, figure.unit);
  if (const auto& peer = figure.peer) {
    fmt::print("   {:>6.3g} x {} ({:.4g} {})", figure.value / peer->value, peer->name, peer->value,
               figure.unit);
  }
  fmt::print("\n");
}

}  // namespace

std::vector<std::string> names() {
  std::vector<std::string> all;
  for (const Benchmark& benchmark : all_benchmarks()) all.emplace_back(benchmark.name);
  return all;
}

void run(const Options& options) {
  std::vector<Benchmark> chosen;
  for (const std::string& name : options.names.empty() ? names() : options.names) {
    chosen.push_back(find_benchmark(name));
  }
  std::unique_ptr<gpu::GpuBackend> gpu = choose_gpu(options.backend);
  CpuBackend cpu;
  if (gpu == nullptr) {
    const auto lacking = std::ranges::find(chosen, true, &Benchmark::needs_gpu);
    if (!options.names.empty() && lacking != chosen.end()) {
      throw Error(fmt::format("{} measures a GPU; run it with --backend gpu", lacking->name));
    }
    std::erase_if(chosen, [](const Benchmark& benchmark) { return benchmark.needs_gpu; });
  }

  const std::string core = fmt::format("one CPU core ({})", isa_name(best_isa()));
  if (!options.json) fmt::print("Medians on {}\n", gpu != nullptr ? gpu->gpu_name() : core);
  for (const Benchmark& benchmark : chosen) {
    // Afresh, so that no table of an earlier benchmark has a share of the budget.
    if (gpu != nullptr) {
      gpu.reset();
      gpu = gpu::open_gpu(options.backend);
    }
    ExtendedBackend& backend = gpu != nullptr ? static_cast<ExtendedBackend&>(*gpu) : cpu;
    const auto print = [&](const Figure& figure) {
      const std::string name = std::string(benchmark.name) + figure.variant;
      if (options.json) {
        print_json(name, figure, backend.name());
      } else {
        print_row(name, figure);
      }
      std::fflush(stdout);
    };
    Run context(backend, options.backend.device, print, options.backend.kind);
    benchmark.measure(context);
  }
}

}  // namespace freshet::bench
