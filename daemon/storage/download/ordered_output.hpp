#pragma once

#include <functional>
#include <map>

#include "daemon/manifest/manifest.hpp"
#include "daemon/storage/blocks/stream.hpp"

namespace freshet::storage {

// Holds a few generations in memory, and passes the bytes of one file on in order.
class OrderedOutput final : public Stream {
 public:
  using Sink = std::function<void(std::string bytes)>;  // May wait for a reader, and throw Error.

  // Throws Error unless exactly one file is chosen. The manifest outlives this.
  OrderedOutput(const manifest::Manifest& manifest, Sink sink);

  // How many generations may be fetched beyond those that have been passed on.
  [[nodiscard]] std::uint32_t window() const;
  // All generations before this one are whole. They are dropped afterwards.
  void pass_on_until(std::uint32_t generation);

  [[nodiscard]] Path scratch_folder() const override { return std::filesystem::temp_directory_path(); }
  [[nodiscard]] bool read(std::uint64_t offset, MutableBytes out) const override;
  void on_changed(std::uint64_t offset, std::size_t size) override;
  void write(std::uint64_t offset, std::span<const ByteView> pieces) override;
  void commit() override { pass_on_until(geometry_.generations()); }

 private:
  std::string take(Generation generation);

  const manifest::Manifest& manifest_;
  manifest::Geometry geometry_;
  manifest::Entry file_;
  Sink sink_;
  std::mutex passing_;
  mutable std::mutex mutex_;
  std::uint32_t passed_ = 0;  // Generations.
  std::map<BlockIndex, Bytes> blocks_;
};

}  // namespace freshet::storage
