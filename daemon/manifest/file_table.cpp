#include "daemon/manifest/file_table.hpp"

#include "daemon/base/proto_bytes.hpp"
#include "proto/manifest.pb.h"

namespace freshet::manifest {
namespace {

using Wire = proto::FileEntry;

// Far above any stream, and low enough that sums of sizes cannot wrap.
constexpr std::uint64_t kMaxOffset = std::uint64_t{1} << 60;
constexpr std::size_t kEntryFramingBytes = 4;

Wire to_wire(const Entry& entry) {
  Wire wire;
  wire.set_path(entry.path);
  wire.set_kind(static_cast<Wire::Kind>(Wire::KIND_FILE + raw(entry.kind)));
  wire.set_mode(entry.mode & ~kStickyBit);
  wire.set_is_sticky((entry.mode & kStickyBit) != 0);
  wire.set_size(entry.size);
  wire.set_link_target(entry.link_target);
  if (entry.modified_ns) wire.set_modified_ns(*entry.modified_ns);
  if (entry.mark != Mark{}) {
    std::array<std::uint8_t, sizeof(Mark)> mark{};
    store_le(mark.data(), entry.mark);
    wire.set_mark(proto_field(mark));
  }
  return wire;
}

Mark mark_in(const Wire& wire, const Header& header) {
  if (header.is_first_version()) return {wire.short_mark()};
  validate(wire.mark().empty() || wire.mark().size() == sizeof(Mark), "a mark has the wrong length");
  return wire.mark().empty() ? Mark{} : load_le<Mark>(bytes_of(wire.mark()).data());
}

Entry from_wire(const Wire& wire, const Header& header) {
  validate(wire.kind() >= Wire::KIND_FILE && wire.kind() <= Wire::KIND_HARD_LINK,
           "an entry is of an unknown kind");
  Entry entry{wire.path(), EntryKind{wire.kind() - Wire::KIND_FILE}, wire.mode(), wire.size(),
              wire.link_target()};
  entry.mark = mark_in(wire, header);
  if (wire.has_modified_ns()) entry.modified_ns = wire.modified_ns();
  validate((entry.mode & ~kPermissionBits) == 0, "an entry has more than permission bits");
  validate(entry.kind == EntryKind::kFolder || !wire.is_sticky(), "only a folder is sticky");
  if (wire.is_sticky()) entry.mode |= kStickyBit;
  validate(entry.kind == EntryKind::kFile || entry.size == 0, "only a file has a size");
  const bool is_link = entry.kind == EntryKind::kSymlink || entry.kind == EntryKind::kHardLink;
  validate(is_link != entry.link_target.empty(), "only a link has a target");
  validate(entry.path.size() <= kMaxPathBytes && entry.link_target.size() <= kMaxPathBytes,
           "a path is too long");
  validate(entry.link_target.find('\0') == std::string::npos, "a symlink's target has a NUL");
  return entry;
}

// Each entry lies directly in a folder listed before it, so no path passes through a symlink or "..".
void validate_place(const FileTable& earlier, const Entry& entry) {
  if (earlier.empty()) {
    validate(entry.path.empty() && entry.link_target.empty(), "the first entry is not the root");
    return;
  }
  validate(earlier.back().path < entry.path, "paths repeat or are out of order");
  validate(!entry.path.starts_with('/'), "a path is absolute");
  const std::string_view path = entry.path;
  validate(is_plain_name(path.substr(path.rfind('/') + 1)), "a path has an illegal name");
  const std::optional<std::size_t> parent = find_entry(earlier, parent_path(path));
  validate(parent && earlier[*parent].kind == EntryKind::kFolder,
           "a path does not lie in a folder of the share");
  if (entry.kind != EntryKind::kHardLink) return;
  const std::optional<std::size_t> file = find_entry(earlier, entry.link_target);
  validate(file && earlier[*file].kind == EntryKind::kFile && earlier[*file].mode == entry.mode,
           "a hard link is not another name of an earlier file");
}

}  // namespace

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= kMaxNameBytes && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

std::optional<std::size_t> find_entry(const FileTable& table, std::string_view path) {
  const auto found = std::ranges::lower_bound(table, path, std::less{}, &Entry::path);
  if (found == table.end() || found->path != path) return std::nullopt;
  return found - table.begin();
}

const Entry& resolve_hard_link(const FileTable& table, const Entry& entry) {
  return entry.kind == EntryKind::kHardLink ? table[find_entry(table, entry.link_target).value()] : entry;
}

std::uint64_t lay_out(FileTable& table, std::size_t alignment) {
  std::uint64_t end = 0;
  for (Entry& entry : table) {
    validate(entry.size <= kMaxOffset && end <= kMaxOffset, "the files are too large");
    entry.offset = entry.size >= alignment ? ceil_div(end, alignment) * alignment : end;
    end = entry.offset + entry.size;
  }
  return end;
}

std::vector<Bytes> encode_file_pages(const FileTable& table) {
  std::vector<Bytes> pages;
  proto::FilePage page;
  std::size_t page_bytes = 0;
  for (const Entry& entry : table) {
    Wire wire = to_wire(entry);
    const std::size_t entry_bytes = wire.ByteSizeLong() + kEntryFramingBytes;
    if (page_bytes + entry_bytes > kMaxFilePageBytes) {
      pages.push_back(serialize(page));
      page.Clear();
      page_bytes = 0;
    }
    *page.add_entries() = std::move(wire);
    page_bytes += entry_bytes;
  }
  pages.push_back(serialize(page));
  return pages;
}

FileTable decode_file_pages(std::span<const ByteView> pages, const Header& header) {
  FileTable table;
  std::size_t page_bytes = 0;
  for (const ByteView bytes : pages) page_bytes += bytes.size();
  table.reserve(std::min<std::size_t>(header.entries, page_bytes / kEntryFramingBytes));
  for (const ByteView bytes : pages) {
    const auto page = parse<proto::FilePage>(bytes, "a page of the file table cannot be read");
    for (const Wire& wire : page.entries()) {
      validate(table.size() < header.entries, "the file table is longer than the header says");
      Entry entry = from_wire(wire, header);
      validate_place(table, entry);
      table.push_back(std::move(entry));
    }
  }
  validate(table.size() == header.entries, "the file table is shorter than the header says");
  const std::size_t alignment = header.is_first_version() ? header.geometry.block_bytes() : 1;
  validate(lay_out(table, alignment) == header.geometry.stream_bytes,
           "the files do not add up to the stream");
  return table;
}

}  // namespace freshet::manifest
