#include "tools/lab/serve/file_job.hpp"

#include "core/digest/sha256.hpp"
#include "daemon/base/text.hpp"
#include "tools/lab/serve/algorithms.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::lab {
namespace {

using Backends = std::vector<BackendOptions>;

// Calls `step` for each, until it is asked to stop.
void for_each_backend(const Backends& backends, Job& job, const std::stop_token& stop,
                      const std::function<void(const BackendOptions&)>& step) {
  for (std::size_t i = 0; i < backends.size() && !stop.stop_requested(); ++i) {
    job.set_progress(static_cast<double>(i) / static_cast<double>(backends.size()),
                     backends[i].kind == BackendKind::kGpu ? "On the GPU" : "On the CPU");
    step(backends[i]);
  }
}

// The files have names of our own, and errors that quote them say "the file".
void run_file(const TransformMaker& make, const Backends& backends, const std::string& content, Job& job,
              const std::stop_token& stop) {
  const TemporaryFolder folder;
  const std::string input = folder / "input";
  const std::string output = folder / "output";
  write_private_file(input, bytes_of(content), IfExists::kReplace);
  job.post(JsonLine("input", {{"bytes", content.size()}, {"sha256", to_hex(sha256(bytes_of(content)))}}));
  Bytes result;
  try {
    for_each_backend(backends, job, stop, [&](const BackendOptions& backend) {
      const Transform transform = make(backend);
      // A first run loads the kernels and pins memory, which a long task would pay for only once.
      if (backend.kind == BackendKind::kGpu) transform(input, output);
      const double seconds = transform(input, output);
      result = read_file_if_present(output).value();
      job.post(JsonLine("result", {{"backend", backend_name(backend)},
                                   {"seconds", seconds},
                                   {"bytes", result.size()},
                                   {"sha256", to_hex(sha256(result))}}));
    });
  } catch (const InvalidData& error) {
    std::string message = error.what();
    if (const std::size_t at = message.find(input); at != std::string::npos)
      message.replace(at, input.size(), "the file");
    throw Error(message);
  }
  if (!stop.stop_requested()) job.add_file("output", std::string(text_of(result)));
}

}  // namespace

Job::Work plan_keys(const JsonLine& settings, const Processors& processors) {
  return [algorithm = settings.text("algorithm"), backends = processors.choose(settings.text("backend"))](
             Job& job, const std::stop_token& stop) {
    for_each_backend(backends, job, stop, [&](const BackendOptions& backend) {
      JsonLine::Fields fields = make_keys(algorithm, backend);
      fields.emplace_back("backend", backend_name(backend));
      job.post(JsonLine("keys", std::move(fields)));
    });
  };
}

Job::Work plan_file(const JsonLine& settings, std::string content, const Processors& processors) {
  return std::bind_front(run_file, plan_transform(settings), processors.choose(settings.text("backend")),
                         std::move(content));
}

}  // namespace freshet::lab
