#include "daemon/storage/download/ordered_output.hpp"

#include "daemon/base/text.hpp"

namespace freshet::storage {
namespace {

constexpr std::size_t kOutputWindowBytes = std::size_t{64} << 20;

manifest::Entry only_file_of(const manifest::FileTable& table) {
  const auto is_file = [](const manifest::Entry& entry) { return entry.kind == manifest::EntryKind::kFile; };
  if (const auto files = std::ranges::count_if(table, is_file); files != 1)
    throw Error(fmt::format("-o - writes one file, and {} are chosen; name one with --include", files));
  return *std::ranges::find_if(table, is_file);
}

}  // namespace

OrderedOutput::OrderedOutput(const manifest::Manifest& manifest, Sink sink)
    : manifest_(manifest),
      geometry_(manifest.geometry()),
      file_(only_file_of(*manifest.file_table())),
      sink_(std::move(sink)) {}

std::uint32_t OrderedOutput::window() const {
  // A block costs about a kilobyte to keep, however small it is.
  const std::size_t generation_bytes =
      geometry_.generation_blocks * std::max<std::size_t>(geometry_.block_bytes(), 1024);
  return static_cast<std::uint32_t>(ceil_div(kOutputWindowBytes, generation_bytes));
}

void OrderedOutput::pass_on_until(std::uint32_t generation) {
  const std::scoped_lock lock(passing_);
  while (passed_ < generation) {
    if (std::string bytes = take(Generation{passed_}); !bytes.empty()) sink_(std::move(bytes));
  }
}

std::string OrderedOutput::take(Generation generation) {
  std::string bytes;
  const std::scoped_lock lock(mutex_);
  for (std::size_t within = 0; within < geometry_.blocks_in(generation); ++within) {
    const BlockIndex block = geometry_.block(generation, within);
    const std::uint64_t offset = geometry_.offset_of(block);
    const std::uint64_t start = std::max(offset, file_.offset);
    const std::uint64_t end = std::min(offset + geometry_.block_bytes(), file_.offset + file_.size);
    const auto held = blocks_.extract(block);
    if (start >= end) continue;
    require(!held.empty() || manifest_.is_zero(block), "only whole generations are passed on");
    held.empty() ? bytes.append(end - start, '\0')
                 : bytes.append(text_of(held.mapped()).substr(start - offset, end - start));
  }
  ++passed_;
  return bytes;
}

bool OrderedOutput::read(std::uint64_t offset, MutableBytes out) const {
  const std::scoped_lock lock(mutex_);
  const auto found = blocks_.find(BlockIndex{offset / geometry_.block_bytes()});
  if (found != blocks_.end()) std::ranges::copy(found->second, out.begin());
  return found != blocks_.end();
}

// A neighbour may ask for a block that has just been dropped.
void OrderedOutput::on_changed(std::uint64_t offset, std::size_t /*size*/) {
  const std::scoped_lock lock(mutex_);
  if (raw(geometry_.generation_of(BlockIndex{offset / geometry_.block_bytes()})) >= passed_)
    throw Error("a block changed in memory; check this machine's memory, and fetch again");
}

void OrderedOutput::write(std::uint64_t offset, std::span<const ByteView> pieces) {
  for (const ByteView piece : pieces) {
    const BlockIndex block{offset / geometry_.block_bytes()};
    require(piece.size() == geometry_.bytes_in(block), "each piece is one block");
    Bytes bytes(piece.begin(), piece.end());
    offset += piece.size();
    const std::scoped_lock lock(mutex_);
    if (raw(geometry_.generation_of(block)) >= passed_) blocks_.try_emplace(block, std::move(bytes));
  }
}

}  // namespace freshet::storage
