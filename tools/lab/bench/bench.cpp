#include "tools/lab/bench/bench.hpp"

#include <cstdio>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/lab/bench/benchmarks.hpp"

namespace freshet::bench {
namespace {

struct Benchmark {
  std::string_view name;
  void (*measure)(Run&);
  bool needs_gpu = false;
};

constexpr std::array kBenchmarks{
    Benchmark{"hash.ristretto255", hash_ristretto255},
    Benchmark{"hash.pipeline", hash_pipeline, true},
    Benchmark{"verify.batch", verify_batch},
    Benchmark{"verify.latency", verify_latency},
    Benchmark{"encode.n32", [](Run& run) { encode(run, 32); }},
    Benchmark{"encode.n128", [](Run& run) { encode(run, 128); }},
    Benchmark{"decode.n32", [](Run& run) { decode(run, 32); }},
    Benchmark{"decode.n128", [](Run& run) { decode(run, 128); }},
    Benchmark{"parsha256.blocks", parsha256_blocks},
    Benchmark{"parsha256.sweep", parsha256_sweep},
    Benchmark{"publish", publish},
};

const Benchmark& find_benchmark(const std::string& name) {
  const auto* found = std::ranges::find(kBenchmarks, name, &Benchmark::name);
  if (found == kBenchmarks.end()) {
    throw Error(fmt::format("there is no benchmark '{}'; choose from {}", name, fmt::join(names(), ", ")));
  }
  return *found;
}

// Every string here is the program's own, and needs no escaping.
void print_json(const std::string& name, const Figure& figure, std::string_view backend) {
  fmt::print(R"({{"name":"{}","value":{:.5g},"unit":"{}","backend":"{}")", name, figure.value, figure.unit,
             backend);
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
  all.reserve(kBenchmarks.size());
  for (const Benchmark& benchmark : kBenchmarks) all.emplace_back(benchmark.name);
  return all;
}

void run(const Options& options) {
  std::vector<Benchmark> chosen;
  for (const std::string& name : options.names.empty() ? names() : options.names) {
    chosen.push_back(find_benchmark(name));
  }
  const std::unique_ptr<Backend> backend = make_backend(options.backend);
  const auto* card = dynamic_cast<const gpu::CardBackend*>(backend.get());
  if (card == nullptr) {
    const auto lacking = std::ranges::find(chosen, true, &Benchmark::needs_gpu);
    if (!options.names.empty() && lacking != chosen.end()) {
      throw Error(fmt::format("{} measures a GPU; run it with --backend gpu", lacking->name));
    }
    std::erase_if(chosen, [](const Benchmark& benchmark) { return benchmark.needs_gpu; });
  }

  if (!options.json) fmt::print("Medians on {}\n", card != nullptr ? card->card_name() : "one CPU core");
  for (const Benchmark& benchmark : chosen) {
    Run context(*backend, [&](const Figure& figure) {
      const std::string name = std::string(benchmark.name) + figure.variant;
      if (options.json) {
        print_json(name, figure, backend->name());
      } else {
        print_row(name, figure);
      }
      std::fflush(stdout);
    });
    benchmark.measure(context);
  }
}

}  // namespace freshet::bench
