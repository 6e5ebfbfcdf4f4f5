// The five papers' headline comparisons, and the benchmarks that repeat them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace freshet::lab {

struct Paper {
  // Speeds are in the unit, so that more is faster.
  struct Comparison {
    std::string_view work;
    std::string_view unit;
    double units_per_bench_unit;
    std::string_view cpu_figure;  // As `bench` names them.
    std::string_view gpu_figure;
    std::optional<double> published_cpu;
    std::optional<double> published_gpu;
    double published_ratio;
  };

  std::string_view key;
  std::string_view title;
  std::string_view claim;
  std::string_view hardware;
  std::string_view difference;  // How the benchmark here differs from the paper's.
  std::vector<std::string_view> cpu_benchmarks;
  std::vector<std::string_view> gpu_benchmarks;
  std::vector<Comparison> comparisons;
};

const std::vector<Paper>& papers();

}  // namespace freshet::lab
