#include "daemon/hub/file_hash.hpp"

#include "daemon/base/text.hpp"

namespace freshet::hub {

FileHash::FileHash(std::string expected, std::uint64_t size)
    : expected_(std::move(expected)), buffer_(std::min<std::uint64_t>(size, 256 << 10)) {
  const bool is_git = expected_.size() != 2 * sizeof(Digest);
  if (!context_ || EVP_DigestInit_ex(context_.get(), is_git ? EVP_sha1() : EVP_sha256(), nullptr) != 1)
    throw Error("OpenSSL lacks SHA-1 or SHA-256; check its configuration");
  if (is_git) update(bytes_of(fmt::format("blob {}{}", size, '\0')));
}

void FileHash::update(ByteView bytes) {
  require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1, "a digest takes any bytes");
}

void FileHash::read_until(const File& file, std::uint64_t end, const std::stop_token& stop) {
  while (position_ < end) {
    if (stop.stop_requested()) throw Error("the check was stopped");
    const MutableBytes bytes =
        MutableBytes(buffer_).first(std::min<std::uint64_t>(buffer_.size(), end - position_));
    if (file.read_at(position_, bytes) != bytes.size())
      throw Error(fmt::format("{} was cut short; try again", file.path().native()));
    update(bytes);
    position_ += bytes.size();
  }
}

bool FileHash::matches() {
  std::array<std::uint8_t, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  return EVP_DigestFinal_ex(context_.get(), digest.data(), &size) == 1 &&
         to_hex(ByteView(digest).first(size)) == expected_;
}

bool has_hash(const File& file, const std::string& expected, const std::stop_token& stop) {
  const std::uint64_t size = file.status().st_size;
  FileHash hash(expected, size);
  hash.read_until(file, size, stop);
  return hash.matches();
}

}  // namespace freshet::hub
