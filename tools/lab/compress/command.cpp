#include "tools/lab/compress/command.hpp"

#include "tools/lab/compress/files.hpp"
#include "tools/lab/study/streams.hpp"

namespace freshet::compress {
namespace {

// One core finishes this much in about the time that it takes to open a card.
constexpr std::uintmax_t kLeastBytesForCard = 256'000'000;

bool is_small_file(const std::string& name) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(name, error);
  return name != "-" && !error && size < kLeastBytesForCard;
}

}  // namespace

std::unique_ptr<Engine> make_engine(const BackendOptions& backend) {
  const std::shared_ptr<gpu::Device> device = choose_device(backend);
#ifdef FRESHET_HAVE_CUDA
  if (device) return make_card_engine(device);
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
