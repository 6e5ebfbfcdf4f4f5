#include "tools/lab/serve/paper_job.hpp"

#include "daemon/base/text.hpp"
#include "tools/lab/serve/papers.hpp"
#include "tools/lab/sim/value_text.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::lab {
namespace {

constexpr Duration kBenchPollInterval = std::chrono::milliseconds(50);

std::vector<std::string> bench_command(const Paper& paper, const BackendOptions& backend) {
  std::vector<std::string> command{sibling_program("freshet-lab"), "bench", "--json", "--backend",
                                   backend_name(backend)};
  const bool is_gpu = backend.kind == BackendKind::kGpu;
  if (is_gpu) {
    command.insert(command.end(), {"--gpu", fmt::format("{}", backend.device), "--gpu-memory",
                                   fmt::format("{}B", backend.memory_bytes)});
  }
  for (const std::string_view name : is_gpu ? paper.gpu_benchmarks : paper.cpu_benchmarks)
    command.emplace_back(name);
  return command;
}

// In another process, which can be ended in the middle of a measurement.
void run_paper(const Paper& paper, const std::vector<BackendOptions>& backends, Job& job,
               const std::stop_token& stop) {
  const auto wanted = static_cast<double>(backends.size() * paper.comparisons.size());
  double measured = 0;
  for (const BackendOptions& backend : backends) {
    const bool is_gpu = backend.kind == BackendKind::kGpu;
    Child bench(bench_command(paper, backend));
    for (std::optional<int> status; !status;) {
      if (stop.stop_requested()) return;
      job.set_progress(measured / wanted, is_gpu ? "Measuring the GPU" : "Measuring one core");
      status = bench.wait(kBenchPollInterval);
      if (status.value_or(0) != 0)
        throw Error(fmt::format("the benchmark failed: {}", bench.standard_error()));
      for (const std::string& line : bench.take_lines()) {
        const JsonLine figure = JsonLine::parse(line).value_or(JsonLine{});
        const auto found =
            std::ranges::find(paper.comparisons, figure.text("name"),
                              is_gpu ? &Paper::Comparison::gpu_figure : &Paper::Comparison::cpu_figure);
        if (found == paper.comparisons.end()) continue;
        ++measured;
        job.post(JsonLine("figure", {{"work", std::string(found->work)},
                                     {"backend", backend_name(backend)},
                                     {"value", figure.number("value") * found->units_per_bench_unit}}));
      }
    }
  }
  require(measured == wanted, "each comparison names a figure that its benchmarks print");
}

}  // namespace

std::vector<JsonLine> describe_papers() {
  std::vector<JsonLine> events;
  for (const Paper& paper : papers()) {
    events.emplace_back("paper", JsonLine::Fields{{"paper", std::string(paper.key)},
                                                  {"title", std::string(paper.title)},
                                                  {"claim", std::string(paper.claim)},
                                                  {"hardware", std::string(paper.hardware)},
                                                  {"difference", std::string(paper.difference)}});
    for (const Paper::Comparison& comparison : paper.comparisons) {
      JsonLine::Fields fields{{"paper", std::string(paper.key)},
                              {"work", std::string(comparison.work)},
                              {"unit", std::string(comparison.unit)},
                              {"ratio", comparison.published_ratio}};
      if (comparison.published_cpu) fields.emplace_back("cpu", *comparison.published_cpu);
      if (comparison.published_gpu) fields.emplace_back("gpu", *comparison.published_gpu);
      events.emplace_back("comparison", std::move(fields));
    }
  }
  return events;
}

Job::Work plan_paper(const JsonLine& settings, const Processors& processors) {
  const auto paper = std::ranges::find(papers(), settings.text("paper"), &Paper::key);
  if (paper == papers().end()) refuse_value(settings.text("paper"), "one of the papers");
  return std::bind_front(run_paper, *paper, processors.choose(processors.has_gpu() ? "both" : "cpu"));
}

}  // namespace freshet::lab
