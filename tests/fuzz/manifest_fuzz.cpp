// A manifest from a hostile publisher, whose bytes are authentic whatever they are.
#include <filesystem>
#include <map>

#include "daemon/base/proto_bytes.hpp"
#include "daemon/manifest/release.hpp"
#include "proto/manifest.pb.h"
#include "tests/fuzz/example_manifest.hpp"
#include "tests/fuzz/input.hpp"
#include "tests/fuzz/target.hpp"

namespace freshet::fuzz {
namespace {

using namespace manifest;

void check_header(const Header& header) {
  const Bytes bytes = encode_header(header);
  require(encode_header(decode_header(bytes)) == bytes, "a header survives encoding");
  const Geometry& geometry = header.geometry;
  require(geometry.blocks() <= kMaxBlocks && geometry.generations() <= kMaxGenerations &&
              header.entries <= kMaxEntries && header.file_pages <= kMaxFilePages,
          "a header's counts are within the limits");
  require(std::uint64_t{header.block_pages()} * header.blocks_per_page() * geometry.block_bytes() >=
              geometry.stream_bytes,
          "the pages describe the whole stream");
  require(header.zero_blocks <= geometry.blocks() && header.file_bytes() <= geometry.stream_bytes,
          "a header's estimates lie within the stream");
}

void check_generation(const Manifest& manifest, Generation generation) {
  const Group& group = *manifest.header().group;
  const BlockMask zero = manifest.zero_blocks(generation);
  for (std::size_t within = 0; within < manifest.geometry().blocks_in(generation); ++within) {
    const BlockIndex block = manifest.geometry().block(generation, within);
    require(zero[within] == manifest.is_zero(block), "both ways to ask for a zero block agree");
    if (zero.count() == manifest.geometry().blocks_in(generation)) continue;  // Its page may be empty.
    require(group.is_element(manifest.hashes(block, 1)), "a block's hash is in the group");
    if (!zero[within]) continue;
    require(
        std::ranges::equal(manifest.hashes(block, 1), group.identity()) &&
            manifest.digest(block) == parsha256(Bytes(manifest.geometry().block_bytes()), kBlockDigestParams),
        "a zero block is described as one");
  }
}

// Reads whatever a fetcher would, as soon as it would. Returns how many pages it took.
std::uint32_t take_pages(Manifest& manifest, Input& input) {
  const Header& header = manifest.header();
  for (std::uint32_t index = 0; index < header.pages() && !input.is_spent(); ++index) {
    Page page{index, input.piece()};
    manifest.validate_page(page);
    const std::uint32_t described = manifest.generations_described();
    manifest.add_page(std::move(page));
    for (std::uint32_t g = described; g < manifest.generations_described(); ++g)
      check_generation(manifest, Generation{g});
    if (index + 1 == header.file_pages) {
      require(manifest.file_table()->size() == header.entries, "the table has the header's entries");
    }
    if (index + 1 == header.end_of_generators() && header.generators == Generators::kPublisher) {
      require(manifest.hash_key() != nullptr, "the generators make a key");
    }
  }
  return manifest.pages_held();
}

void fuzz_manifest(ByteView bytes) {
  Input input(bytes);
  const auto manifest =
      unless_refused<Error>([&] { return std::make_shared<Manifest>(input.piece()); }).value_or(nullptr);
  if (!manifest) return;
  check_header(manifest->header());
  if (unless_refused<ManifestFault>([&] { return take_pages(*manifest, input); }) ==
      manifest->header().pages()) {
    require(manifest->generations_described() == manifest->geometry().generations(),
            "a whole manifest describes every generation");
  }
}

std::vector<Bytes> manifests() {
  std::vector<Bytes> inputs;
  for (const Group* group : all_groups()) {
    for (const Generators generators : {Generators::kPublic, Generators::kPublisher}) {
      const EncodedManifest manifest = example_manifest(*group, generators, {2, 2, 130});
      inputs.push_back(with_pieces(with_pieces({}, {manifest.header}), manifest.pages));
    }
  }
  return inputs;
}

// No mutation keeps the header's sums true, so they are taken from the pages.
Header header_for(const std::vector<Bytes>& pages) {
  FileTable sizes;
  for (const Bytes& bytes : pages) {
    const auto page = parse<proto::FilePage>(bytes, "a page cannot be read");
    for (const proto::FileEntry& entry : page.entries()) sizes.push_back({.size = entry.size()});
  }
  Header header{.geometry = {.block_words = 1}, .entries = static_cast<std::uint32_t>(sizes.size())};
  header.geometry.stream_bytes = lay_out(sizes);
  return header;
}

// Plays the table out as a file system would.
void check_confinement(const FileTable& table) {
  const std::filesystem::path root = "/target";
  std::map<std::filesystem::path, EntryKind> made{{root, table.front().kind}};
  require(table.front().path.empty() && table.front().kind != EntryKind::kSymlink, "the root comes first");
  for (const Entry& entry : std::span(table).subspan(1)) {
    const std::filesystem::path path = root / entry.path.c_str();
    require(path.lexically_normal().native() == root.native() + "/" + entry.path,
            "a path means what it says");
    const auto parent = made.find(path.parent_path());
    require(parent != made.end() && parent->second == EntryKind::kFolder,
            "an entry is in a folder of the share");
    const auto linked = made.find(root / entry.link_target.c_str());
    require(
        entry.kind != EntryKind::kHardLink || (linked != made.end() && linked->second == EntryKind::kFile),
        "a hard link names an earlier file of the share");
    require(path.has_filename() && made.emplace(path, entry.kind).second, "no entry replaces another");
  }
}

void check_layout(const FileTable& table, const Geometry& geometry) {
  std::uint64_t end = 0;
  for (const Entry& entry : table) {
    require(entry.mode <= (entry.kind == EntryKind::kFolder ? 01777 : 0777),
            "only permission bits are set, and on a folder the sticky bit");
    require(entry.offset >= end && entry.offset <= geometry.stream_bytes &&
                entry.size <= geometry.stream_bytes - entry.offset,
            "files lie apart within the stream");
    end = entry.offset + entry.size;
  }
}

FileTable decode(const std::vector<Bytes>& pages, const Header& header) {
  return decode_file_pages(std::vector<ByteView>(pages.begin(), pages.end()), header);
}

void fuzz_file_table(ByteView bytes) {
  const std::vector<Bytes> pages = Input(bytes).pieces();
  const auto header = unless_refused<InvalidData>([&] { return header_for(pages); });
  if (!header || header->entries == 0) return;
  const auto table = unless_refused<InvalidData>([&] { return decode(pages, *header); });
  if (!table) return;
  check_confinement(*table);
  check_layout(*table, header->geometry);
  require(decode(encode_file_pages(*table), *header) == table, "a table survives encoding");
}

std::vector<Bytes> file_tables() {
  const FileTable folder{{"", EntryKind::kFolder, 0755},
                         {"...", EntryKind::kFolder, 0700},
                         {".../a", EntryKind::kFile, 0644, 100},
                         {"a", EntryKind::kFolder, 0755},
                         {"a.b", EntryKind::kSymlink, 0777, 0, "../.."},
                         {"a/.b", EntryKind::kFile, 0600, 5},
                         {"b\xff", EntryKind::kFile, 0, 0, "", -5, 0, {1, 2}},
                         {"c", EntryKind::kHardLink, 0600, 0, "a/.b"}};
  return {with_pieces({}, encode_file_pages(folder)), with_pieces({}, encode_file_pages({{.size = 1}}))};
}

std::vector<Bytes> numbered_pages(std::size_t count) {
  std::vector<Bytes> pages(count);
  for (std::size_t i = 0; i < count; ++i) pages[i] = {static_cast<std::uint8_t>(i)};
  return pages;
}

void fuzz_merkle(ByteView bytes) {
  Input input(bytes);
  const std::vector<Bytes> pages = numbered_pages(1 + input.below(64));
  const std::size_t index = input.byte();
  const Bytes page = input.piece();
  const Bytes proof = input.piece();
  const MerkleTree tree(pages);
  const bool is_true = index < pages.size() && page == pages[index] && proof == tree.proof(index);
  require(is_merkle_page(tree.root(), pages.size(), index, page, proof) == is_true,
          "the true page with its true proof passes, and nothing else");
}

std::vector<Bytes> proofs() {
  std::vector<Bytes> inputs;
  for (const std::uint8_t last : Bytes{0, 1, 4, 63}) {
    inputs.push_back(with_pieces({last, last}, {{last}, MerkleTree(numbered_pages(last + 1)).proof(last)}));
  }
  return inputs;
}

const ChannelKey& fuzzed_channel() {
  static const ChannelKey key({1}, "prod");
  return key;
}

std::vector<Bytes> releases() { return {fuzzed_channel().sign({"prod", 1, 2, {{3}, {4}}})}; }

// No mutation finds a signature, so the input is also tried as the name in a true one.
void fuzz_release(ByteView bytes) {
  const auto verify = [](ByteView given) {
    return unless_refused<InvalidData>([&] {
      return Release::verify({given.begin(), given.end()}, fuzzed_channel().link().channel.value());
    });
  };
  if (const auto release = verify(bytes))
    require(fuzzed_channel().sign(release->facts()) == release->bytes(),
            "only what the key signs is a release");
  require(verify(fuzzed_channel().sign({std::string(text_of(bytes)), 1})).has_value() ==
              (text_of(bytes) == "prod"),
          "a release is of its channel's name");
}

// The first piece is a path, and each other one a rule.
void fuzz_filter(ByteView bytes) {
  Input input(bytes);
  const std::string path(text_of(input.piece()));
  std::vector<FilterRule> rules;
  for (const Bytes& piece : input.pieces())
    rules.push_back({piece.size() % 2 == 0, std::string(text_of(piece))});
  const auto filter = unless_refused<Error>([&] { return FileFilter(rules); });
  if (!filter || rules.empty() || parent_path(path).empty()) return;
  // A scan gives no such path, whose parent would be the file itself.
  if (path.ends_with('/') || path.ends_with("/.")) return;
  require(!filter->chooses(path, false) || filter->may_choose_within(parent_path(path)),
          "a scan enters every folder that has a chosen file");
}

std::vector<Bytes> filters() {
  std::vector<Bytes> pieces;
  for (const std::string_view text : {"a/b/c.json", "*.json", "a/**/[a-c]*", "/a/b/"})
    pieces.emplace_back(text.begin(), text.end());
  return {with_pieces({}, pieces)};
}

}  // namespace

const Target kRelease{"release", fuzz_release, releases};
const Target kFilter{"filter", fuzz_filter, filters};
const Target kManifest{"manifest", fuzz_manifest, manifests};
const Target kFileTable{"file-table", fuzz_file_table, file_tables};
const Target kMerkle{"merkle", fuzz_merkle, proofs};

}  // namespace freshet::fuzz
