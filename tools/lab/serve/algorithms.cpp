#include "tools/lab/serve/algorithms.hpp"

#include "core/backend/cpu_backend.hpp"
#include "daemon/base/text.hpp"
#include "gpu/gpu_backend.hpp"
#include "tools/lab/serve/access.hpp"
#include "tools/lab/sim/value_text.hpp"
#include "tools/research/ciphers/cipher_file.hpp"
#include "tools/research/ciphers/sealed_file.hpp"
#include "tools/research/compress/command.hpp"
#include "tools/research/compress/files.hpp"

namespace freshet::lab {
namespace {

constexpr std::size_t kRsaBits = 3072;
constexpr ParshaParams kPaperParsha{.max_height = 13, .iv_bits = 0};

std::shared_ptr<ExtendedBackend> open_backend(const BackendOptions& options) {
  if (std::shared_ptr<ExtendedBackend> gpu = choose_gpu(options)) return gpu;
  return std::make_shared<CpuBackend>();
}

double seconds_of(const std::function<void()>& work) {
  const Instant start = Clock::now();
  work();
  return to_seconds(Clock::now() - start);
}

Transform between_streams(std::function<void(InputStream&, OutputStream&)> convert) {
  return [convert = std::move(convert)](const Path& from, const Path& to) {
    InputStream input(from);
    OutputStream output(to, 0600);
    const double seconds = seconds_of([&] { convert(input, output); });
    output.commit();
    return seconds;
  };
}

TransformMaker plan_cipher(const crypt::Cipher& cipher) {
  return [cipher](const BackendOptions& backend) {
    return between_streams(
        [cipher, device = choose_device(backend)](InputStream& input, OutputStream& output) {
          crypt::transform_file(cipher, crypt::Padding::kPkcs7, device, input, output);
        });
  };
}

TransformMaker plan_sealing(const crypt::RsaKey& key, bool unseals) {
  if (unseals && !key.is_private()) throw Error("the key is a public one; give the private key");
  return [key, unseals](const BackendOptions& options) {
    return between_streams([key, unseals, backend = open_backend(options)](InputStream& input,
                                                                           OutputStream& output) {
      Rng rng = Rng::from_entropy();
      unseals ? crypt::unseal(*backend, key, input, output) : crypt::seal(*backend, key, rng, input, output);
    });
  };
}

void run_codec(compress::Engine& engine, std::optional<compress::Codec> codec, InputStream& input,
               OutputStream& output) {
  std::size_t written = 0;
  const compress::Source read = [&input](MutableBytes bytes) { return input.read(bytes); };
  const compress::Sink write = [&](ByteView bytes) {
    written += bytes.size();
    if (written > kMaxUploadBytes)
      throw Error(fmt::format("the result is over {} MiB; use `freshet-lab compress`", kMaxFileBytes >> 20));
    output.write(bytes);
  };
  codec ? compress::compress_stream(engine, *codec, read, write)
        : compress::decompress_stream(engine, read, write);
}

// Without a codec, it decompresses.
TransformMaker plan_codec(std::optional<compress::Codec> codec) {
  return [codec](const BackendOptions& backend) {
    const std::shared_ptr<compress::Engine> engine = compress::make_engine(backend);
    return between_streams([codec, engine](InputStream& input, OutputStream& output) {
      run_codec(*engine, codec, input, output);
    });
  };
}

// The output is the digest, in hex.
TransformMaker plan_hash(bool is_parsha) {
  return [is_parsha](const BackendOptions& options) -> Transform {
    return [is_parsha, backend = open_backend(options)](const Path& from, const Path& to) {
      const PayloadDraft message = backend->allocate(std::filesystem::file_size(from));
      std::ignore = InputStream(from).read(message.bytes);
      const Payloads messages{message.payload};
      std::vector<Digest> digests;
      const double seconds = seconds_of(
          [&] { digests = is_parsha ? backend->digest(kPaperParsha, messages) : backend->sha256(messages); });
      write_private_file(to, bytes_of(to_hex(digests.front())), IfExists::kReplace);
      return seconds;
    };
  };
}

}  // namespace

TransformMaker plan_transform(const JsonLine& settings) {
  constexpr std::array<std::string_view, 2> kDirections{"forward", "back"};
  const bool is_back = to_index(settings.text("direction"), kDirections) == 1;
  const std::string algorithm = settings.text("algorithm");
  if (algorithm == "sha256" || algorithm == "parsha256") {
    if (is_back) throw Error("a hash cannot be undone; run it forward");
    return plan_hash(algorithm == "parsha256");
  }
  for (const auto& [name, codec] : compress::kCodecs) {
    if (algorithm == name) return plan_codec(is_back ? std::nullopt : std::optional(codec));
  }
  const std::string key = settings.text("key");
  if (algorithm == "rsa") return plan_sealing(crypt::RsaKey::parse(bytes_of(key), "the key"), is_back);
  return plan_cipher(crypt::parse_cipher(algorithm,
                                         is_back ? crypt::Direction::kDecrypt : crypt::Direction::kEncrypt,
                                         key, settings.text("iv")));
}

JsonLine::Fields make_keys(const std::string& algorithm, const BackendOptions& backend) {
  Rng rng = Rng::from_entropy();
  if (algorithm != "rsa") {
    const crypt::CipherKind kind = crypt::find_cipher(algorithm);
    return {{"key", to_hex(rng.bytes(kind.key_bytes))}, {"iv", to_hex(rng.bytes(kind.iv_bytes()))}};
  }
  const std::shared_ptr<ExtendedBackend> opened = open_backend(backend);
  std::optional<crypt::RsaKey> key;
  const double seconds = seconds_of([&] { key = crypt::RsaKey::generate(*opened, kRsaBits, rng); });
  return {{"key", std::string(text_of(key->private_pem()))},
          {"public_key", std::string(text_of(key->public_pem()))},
          {"seconds", seconds}};
}

}  // namespace freshet::lab
