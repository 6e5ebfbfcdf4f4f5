#include "tools/lab/hash.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "core/digest/sha256.hpp"
#include "daemon/base/file.hpp"
#include "daemon/base/json_line.hpp"
#include "daemon/base/text.hpp"

namespace freshet::lab {
namespace {

// PARSHA-256 needs the length first, so a file is mapped and a pipe is read whole.
class Contents {
 public:
  explicit Contents(const std::string& path) {
    const File file(path == "-" ? "/dev/stdin" : path, O_RDONLY);
    const auto size = static_cast<std::size_t>(file.status().st_size);
    mapping_ = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
    if (mapping_ == MAP_FAILED) copy_ = file.read_rest();
    bytes_ =
        mapping_ == MAP_FAILED ? ByteView(copy_) : ByteView(static_cast<const std::uint8_t*>(mapping_), size);
  }
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;
  ~Contents() {
    if (mapping_ != MAP_FAILED) munmap(mapping_, bytes_.size());
  }

  [[nodiscard]] ByteView bytes() const { return bytes_; }

 private:
  void* mapping_;
  Bytes copy_;
  ByteView bytes_;
};

// As in sha256sum, a line whose name needed escaping starts with a backslash.
std::string checksum_line(const Digest& digest, const std::string& name) {
  std::string escaped;
  for (const char c : name) {
    const std::size_t special = std::string_view("\\\n\r").find(c);
    escaped += special == std::string_view::npos ? std::string{c} : std::string{'\\', "\\nr"[special]};
  }
  return fmt::format("{}{}  {}", escaped == name ? "" : "\\", to_hex(digest), escaped);
}

}  // namespace

void hash_files(const HashOptions& options) {
  for (const std::string& name : options.files.empty() ? std::vector<std::string>{"-"} : options.files) {
    const Contents contents(name);
    const Digest digest =
        options.parsha ? parsha256(contents.bytes(), options.params) : sha256(contents.bytes());
    print_line(checksum_line(digest, name));
  }
}

}  // namespace freshet::lab
