#include "daemon/storage/download/device_image.hpp"

#include "daemon/base/text.hpp"
#include "daemon/storage/download/download.hpp"

namespace freshet::storage {
namespace {

// They miss a device that holds 1% of the image once in 30,000 times, and take a hard disk some seconds.
constexpr std::uint64_t kSampledBlocks = 1024;
// 2^64 over the golden ratio. Its multiples spread evenly, and keep step with no pattern of runs.
constexpr std::uint64_t kSampleStep = 0x9e3779b97f4a7c15;

// Other writes, and a stop, wait while so much is zeroed.
constexpr std::uint64_t kZeroedAtOnce = std::uint64_t{32} << 20;
constexpr std::size_t kZerosReadAtOnce = std::size_t{1} << 20;

void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error("the fetch was stopped");
}

manifest::BlockSet sample_of(const manifest::BlockSet& blocks, const manifest::Geometry& geometry) {
  const std::uint64_t count = blocks.count();
  if (count <= kSampledBlocks) return blocks;
  const std::uint64_t threshold = UINT64_MAX / count * kSampledBlocks;
  manifest::BlockSet sample(geometry);
  for (std::uint64_t index = 0, seen = 0; index < geometry.blocks(); ++index) {
    if (blocks.contains(BlockIndex{index}) && seen++ * kSampleStep < threshold)
      sample.insert(BlockIndex{index});
  }
  return sample;
}

class ZeroWriter {
 public:
  ZeroWriter(const ClaimedDevice& device, Zeros zeros, const std::stop_token& stop)
      : device_(device), unmaps_unread_(zeros == Zeros::kUnknown), stop_(stop) {}

  void zero(std::uint64_t start, std::uint64_t end) {
    const std::size_t page = device_.page_bytes();
    const std::uint64_t pages_start = std::min(end, ceil_div(start, page) * page);
    const std::uint64_t pages_end = std::max(pages_start, end / page * page);
    zero_within_page(start, pages_start - start);
    for (std::uint64_t offset = pages_start; offset < pages_end; offset += kZeroedAtOnce)
      zero_pages(offset, std::min(kZeroedAtOnce, pages_end - offset));
    zero_within_page(pages_end, end - pages_end);
  }

 private:
  void zero_within_page(std::uint64_t offset, std::size_t size) {
    if (!holds_zeros(offset, size)) device_.writer().write_at(offset, Bytes(size));
  }

  void zero_pages(std::uint64_t offset, std::uint64_t size) {
    throw_if_stopped(stop_);
    if (unmaps_unread_ && try_unmap(offset, size)) return;
    if (!holds_zeros(offset, size) && !try_unmap(offset, size)) device_.zero_out(offset, size);
  }

  bool try_unmap(std::uint64_t offset, std::uint64_t size) {
    can_unmap_ = can_unmap_ && device_.try_unmap(offset, size);
    return can_unmap_;
  }

  bool holds_zeros(std::uint64_t offset, std::uint64_t size) {
    for (std::uint64_t done = 0; done < size; done += buffer_.size()) {
      const MutableBytes bytes =
          MutableBytes(buffer_).first(std::min<std::uint64_t>(buffer_.size(), size - done));
      if (device_.reader().read_at(offset + done, bytes) != bytes.size() || !is_all_zero(bytes)) return false;
    }
    return true;
  }

  const ClaimedDevice& device_;
  bool unmaps_unread_;
  const std::stop_token& stop_;
  bool can_unmap_ = true;
  Bytes buffer_ = Bytes(kZerosReadAtOnce);
};

}  // namespace

void require_image_fits(const File& device, const manifest::Manifest& manifest) {
  if (manifest.file_table()->front().kind != manifest::EntryKind::kFile) {
    throw Error(
        fmt::format("the share is a folder, and only one file can go onto {}; seed the image by itself",
                    device.path().native()));
  }
  const std::uint64_t needed = manifest.geometry().stream_bytes;
  if (const std::uint64_t size = device_size(device); size < needed) {
    throw Error(
        fmt::format("{} is too small: it has {} bytes, and the image has {}; name a larger device with -o",
                    device.path().native(), size, needed));
  }
}

manifest::BlockSet matching_blocks(const File& device, const manifest::Manifest& manifest,
                                   const manifest::BlockSet& candidates, const std::stop_token& stop) {
  const manifest::Geometry& geometry = manifest.geometry();
  manifest::BlockSet matching(geometry);
  Bytes padded(geometry.block_bytes());
  for (std::uint64_t index = 0; index < geometry.blocks(); ++index) {
    const BlockIndex block{index};
    if (!candidates.contains(block)) continue;
    throw_if_stopped(stop);
    const MutableBytes used = MutableBytes(padded).first(geometry.bytes_in(block));
    std::ranges::fill(MutableBytes(padded).subspan(used.size()), 0);
    if (device.read_at(geometry.offset_of(block), used) == used.size() && manifest.matches(block, padded))
      matching.insert(block);
  }
  return matching;
}

manifest::BlockSet find_image_blocks(const File& device, const manifest::Manifest& manifest,
                                     const std::stop_token& stop) {
  const manifest::BlockSet all = data_blocks(manifest);
  const manifest::BlockSet sample = sample_of(all, manifest.geometry());
  manifest::BlockSet found = matching_blocks(device, manifest, sample, stop);
  if (found.count() == 0 || sample == all) return found;
  return matching_blocks(device, manifest, all, stop);
}

void write_zero_blocks(const ClaimedDevice& device, const manifest::Manifest& manifest, Zeros zeros,
                       const std::stop_token& stop) {
  const manifest::Geometry& geometry = manifest.geometry();
  ZeroWriter writer(device, zeros, stop);
  for (std::uint64_t end = 0; end < geometry.blocks(); ++end) {
    const BlockIndex first{end};
    while (end < geometry.blocks() && manifest.is_zero(BlockIndex{end})) ++end;
    if (end == raw(first)) continue;
    writer.zero(geometry.offset_of(first),
                std::min(geometry.offset_of(BlockIndex{end}), geometry.stream_bytes));
  }
}

}  // namespace freshet::storage
