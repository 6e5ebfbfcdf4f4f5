#pragma once

#include "daemon/share/file_table.hpp"
#include "daemon/store/stream.hpp"

namespace freshet::store {

// A regular file that is being seeded.
class SourceFile final : public Stream {
 public:
  explicit SourceFile(const Path& path);

  [[nodiscard]] share::FileTable file_table() const;
  // Changes whenever the content may have.
  [[nodiscard]] Bytes fingerprint() const;

  [[nodiscard]] const Path& path() const override { return file_.path(); }
  [[nodiscard]] bool holds_everything() const override { return true; }
  [[nodiscard]] bool read(std::uint64_t offset, MutableBytes out) const override {
    return file_.read_at(offset, out) == out.size();
  }
  void write(std::uint64_t offset, std::span<const ByteView> pieces) override;
  void commit() override {}

 private:
  File file_;
};

}  // namespace freshet::store
