#include "tools/research/compress/command.hpp"

#include "tools/research/common/streams.hpp"
#include "tools/research/compress/files.hpp"

namespace freshet::compress {
namespace {

// One core finishes this much in about the time that it takes to open a GPU.
constexpr std::uintmax_t kMinBytesForGpu = 256'000'000;

bool is_small_file(const std::string& name) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(name, error);
  return name != "-" && !error && size < kMinBytesForGpu;
}

}  // namespace

std::unique_ptr<Engine> make_engine(const BackendOptions& backend) {
  const std::shared_ptr<gpu::Device> device = choose_device(backend);
#ifdef FRESHET_HAVE_CUDA
  if (device) return make_gpu_engine(device);
#endif
  return make_cpu_engine();
}

void run_command(const CommandOptions& options, BackendOptions backend) {
  lab::InputStream input(options.input);
  if (backend.kind == BackendKind::kAuto && is_small_file(options.input)) backend.kind = BackendKind::kCpu;
  const std::unique_ptr<Engine> engine = make_engine(backend);
  lab::OutputStream output(options.output);
  const Source read = [&](MutableBytes bytes) { return input.read(bytes); };
  const Sink write = [&](ByteView bytes) { output.write(bytes); };
  if (options.codec) {
    compress_stream(*engine, *options.codec, read, write);
  } else {
    decompress_stream(*engine, read, write);
  }
  output.commit();
}

}  // namespace freshet::compress
