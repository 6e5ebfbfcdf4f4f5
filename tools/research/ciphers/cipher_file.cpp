#include "tools/research/ciphers/cipher_file.hpp"

#include "tools/research/ciphers/write_behind.hpp"

namespace freshet::crypt {
namespace {

// Returns the padded size.
std::size_t pad(MutableBytes buffer, std::size_t size, std::size_t block_bytes) {
  const std::size_t count = block_bytes - size % block_bytes;
  std::ranges::fill(buffer.subspan(size, count), static_cast<std::uint8_t>(count));
  return size + count;
}

ByteView without_padding(ByteView text, std::size_t block_bytes, const Path& path) {
  if (text.empty()) {
    throw InvalidData(
        fmt::format("{} is empty, and padded ciphertext never is; get a whole copy", path.native()));
  }
  const std::uint8_t count = text.back();
  if (count == 0 || count > block_bytes || std::ranges::count(text.last(count), count) != count) {
    throw InvalidData(fmt::format(
        "{} decrypts to bad padding; check the cipher, the key and --no-pad, and that the file is whole",
        path.native()));
  }
  return text.first(text.size() - count);
}

void check_whole_blocks(const Cipher& cipher, std::size_t size, const Path& path) {
  const std::size_t block_bytes = cipher.kind.block_bytes();
  if (cipher.kind.mode == Mode::kCtr || size % block_bytes == 0) return;
  throw InvalidData(fmt::format(
      "{} ends in the middle of a block of {} bytes; {}", path.native(), block_bytes,
      cipher.direction == Direction::kEncrypt ? "leave out --no-pad"
                                              : "check the cipher, and that the file is not cut short"));
}

}  // namespace

void transform_file(const Cipher& cipher, Padding padding, const std::shared_ptr<gpu::Device>& device,
                    lab::InputStream& input, lab::OutputStream& output) {
  const std::size_t block_bytes = cipher.kind.block_bytes();
  const bool padded = padding == Padding::kPkcs7 && cipher.kind.mode != Mode::kCtr;
  const bool unpads = padded && cipher.direction == Direction::kDecrypt;
  const std::unique_ptr<Engine> engine = make_engine(cipher, device);
  WriteBehind writer(output);
  Bytes held_back;  // A full batch may end with the padding, so its last block waits for the next.
  for (bool last = false; !last;) {
    const PayloadDraft buffer = engine->allocate(engine->batch_bytes());
    std::ranges::copy(held_back, buffer.bytes.begin());
    std::size_t size = held_back.size() + input.read(buffer.bytes.subspan(held_back.size()));
    last = size < buffer.bytes.size();
    if (last && padded && !unpads) size = pad(buffer.bytes, size, block_bytes);
    if (!last && unpads) {
      size -= block_bytes;
      held_back.assign(buffer.bytes.begin() + static_cast<std::ptrdiff_t>(size), buffer.bytes.end());
    }
    check_whole_blocks(cipher, size, input.path());
    const MutableBytes text = buffer.bytes.first(size);
    engine->transform(text, text);
    writer.write(
        {{buffer.payload, last && unpads ? without_padding(text, block_bytes, input.path()) : text}});
  }
  writer.wait();
}

}  // namespace freshet::crypt
