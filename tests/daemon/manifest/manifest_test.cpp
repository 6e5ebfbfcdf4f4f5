#include <gtest/gtest.h>

#include "core/digest/parsha256.hpp"
#include "daemon/base/text.hpp"
#include "daemon/manifest/merkle.hpp"
#include "tests/daemon/test_share.hpp"

namespace freshet::test {
namespace {

using namespace manifest;

TEST(Merkle, ProvesEachPageAtItsOwnPlaceOnly) {
  Rng rng(1);
  for (std::vector<Bytes> pages; pages.size() < 12;) {
    pages.push_back(rng.bytes(64));
    const MerkleTree tree(pages);
    for (std::size_t i = 0; i < pages.size(); ++i) {
      Bytes proof = tree.proof(i);
      for (std::size_t place = 0; place <= pages.size(); ++place) {
        EXPECT_EQ(is_merkle_page(tree.root(), pages.size(), place, pages[i], proof), place == i);
      }
      EXPECT_FALSE(is_merkle_page(tree.root(), pages.size(), i, rng.bytes(64), proof));
      proof.push_back(0);
      EXPECT_FALSE(is_merkle_page(tree.root(), pages.size(), i, pages[i], proof));
    }
  }
}

TEST(Manifest, PagesArriveInAnyOrderAndDescribeEveryBlock) {
  constexpr std::size_t kBlockBytes = 2 * kSourceWordBytes;
  Bytes content = Rng(2).bytes(1200 * kBlockBytes);
  std::fill_n(&content[700 * kBlockBytes], kBlockBytes, 0);
  for (const Generators generators : {Generators::kPublic, Generators::kPublisher}) {
    const auto whole = Manifest::whole(publish_bytes(content, {&ristretto255(), generators, 2, 7}));
    Manifest growing(whole->header_bytes());
    for (std::uint32_t index = whole->header().pages(); index-- > 0;) {
      EXPECT_EQ(growing.generations_described(), 0U);
      ASSERT_TRUE(growing.is_authentic(whole->page(index)));
      growing.validate_page(whole->page(index));
      growing.add_page(whole->page(index));
    }
    ASSERT_EQ(growing.generations_described(), 172U);
    const auto key = growing.hash_key();
    for (std::uint64_t block = 0; block < 1200; ++block) {
      const ByteView bytes = ByteView(content).subspan(block * kBlockBytes, kBlockBytes);
      ASSERT_EQ(growing.digest(BlockIndex{block}), parsha256(bytes, kBlockDigestParams));
      ASSERT_EQ(to_hex(growing.hashes(BlockIndex{block}, 1)), to_hex(key->hash(WordView(bytes, 2))));
      ASSERT_EQ(growing.is_zero(BlockIndex{block}), block == 700);
    }
  }
}

TEST(Manifest, ATinyShareGetsASmallBlock) {
  for (const auto& [size, words] :
       {std::pair{0U, 1U}, {31U, 1U}, {32U, 2U}, {63'488U, 2048U}, {63'489U, 2048U}}) {
    FileTable table{{.size = size}};
    EXPECT_EQ(choose_geometry(table, {}).block_words, words);
  }
}

TEST(Manifest, RefusesCountsPastTheLimitsBeforeAllocating) {
  const Header good{.geometry = {2048, 32, 1}, .entries = 1, .file_pages = 1};
  EXPECT_NO_THROW(Manifest(encode_header(good)));
  for (const Geometry& geometry : std::vector<Geometry>{{0, 32, 1},
                                                        {8193, 32, 1},
                                                        {2048, 0, 1},
                                                        {2048, 257, 1},
                                                        {8192, 256, 1},
                                                        {1, 1, 1 << 30},
                                                        {2048, 32, ~0ULL}}) {
    Header header = good;
    header.geometry = geometry;
    EXPECT_THROW(Manifest(encode_header(header)), ManifestFault);
  }
  for (const auto& [entries, pages] :
       {std::pair{0U, 0U}, {1U, 2U}, {~0U, 1U}, {kMaxEntries, kMaxFilePages + 1}}) {
    Header header = good;
    header.entries = entries;
    header.file_pages = pages;
    EXPECT_THROW(Manifest(encode_header(header)), ManifestFault);
  }
}

TEST(Manifest, RefusesAHeaderOrAFilePageThatIsTooLong) {
  EXPECT_THROW(Manifest(Bytes(kMaxHeaderBytes + 1)), ManifestFault);
  const Manifest largest(encode_header(
      {.geometry = {2048, 32, kMaxBlocks * 63'488}, .entries = kMaxEntries, .file_pages = kMaxFilePages}));
  EXPECT_NO_THROW(largest.validate_page({0, Bytes(kMaxFilePageBytes)}));
  EXPECT_THROW(largest.validate_page({0, Bytes(kMaxFilePageBytes + 1)}), ManifestFault);
}

TEST(Manifest, RefusesBadBlockPages) {
  const auto manifest = Manifest::whole(publish_bytes(Bytes(100, 1), small_blocks(2, 4)));
  const Page good = manifest->page(manifest->header().block_page_index(0));
  std::vector<Page> pages(4, good);
  std::fill_n(&pages[3].body[1], 32, 0);
  pages[3].body[0] = 1;  // Flagged and hashed as zero, with the digest of data.
  pages[0].body.pop_back();
  pages[1].body[0] = 1;   // Flagged as zero, with a hash that is not the identity.
  pages[2].body[1] |= 1;  // A negative encoding.
  for (const Page& page : pages) {
    EXPECT_FALSE(manifest->is_authentic(page));
    EXPECT_THROW(manifest->validate_page(page), ManifestFault);
  }
}

Entry folder(std::string path) { return {std::move(path), EntryKind::kFolder, 0755}; }
Entry file(std::string path, std::uint64_t size = 0) {
  return {std::move(path), EntryKind::kFile, 0644, size};
}
Entry symlink(std::string path, std::string to) {
  return {std::move(path), EntryKind::kSymlink, 0777, 0, std::move(to)};
}

FileTable through_pages(FileTable& table) {
  const std::vector<Bytes> pages = encode_file_pages(table);
  const Header header{.geometry = {1, 32, lay_out(table)},
                      .entries = static_cast<std::uint32_t>(table.size())};
  for (const Bytes& page : pages) EXPECT_LE(page.size(), kMaxFilePageBytes);
  return decode_file_pages(std::vector<ByteView>(pages.begin(), pages.end()), header);
}

TEST(FileTable, DescribesAFolder) {
  FileTable table{folder(""),        folder("a"), file("a.txt", 5),       file("a/big", 31),
                  file("a/tiny", 2), folder("e"), symlink("l", "../out"), file("\xff\n", 1)};
  EXPECT_EQ(through_pages(table), table);
  EXPECT_EQ(table[3].offset, 5U) << "files lie end to end";
  EXPECT_EQ(table[7].offset, 38U);
  lay_out(table, 31);
  EXPECT_EQ(table[3].offset, 31U) << "in version 1, a file of a block or more starts on a boundary";
  EXPECT_EQ(table[4].offset, 62U);
  EXPECT_EQ(table[7].offset, 64U) << "small files are packed";
}

TEST(FileTable, SpansPages) {
  FileTable table{folder("")};
  for (int i = 100'000; i < 120'000; ++i) table.push_back(file(fmt::format("{}", i), 3));
  EXPECT_GT(encode_file_pages(table).size(), 1U);
  EXPECT_EQ(through_pages(table), table);
}

std::string complaint(FileTable table) {
  try {
    through_pages(table);
    return "";
  } catch (const InvalidData& error) {
    return error.what();
  }
}

TEST(FileTable, NestsAsDeepAsTheLongestPathAllows) {
  FileTable table{folder(""), folder("d")};
  for (int depth = 1; depth < 2048; ++depth) table.push_back(folder(table.back().path + "/d"));
  EXPECT_EQ(complaint(table), "");
  table.back().path += "d";
  EXPECT_EQ(complaint(table), "a path is too long");
}

TEST(FileTable, TakesNamesAndSymlinkTargetsUpToTheirLimits) {
  EXPECT_EQ(complaint({folder(""), symlink(std::string(255, 'n'), std::string(4095, 't'))}), "");
  EXPECT_EQ(complaint({folder(""), file(std::string(256, 'n'))}), "a path has an illegal name");
  EXPECT_EQ(complaint({folder(""), symlink("n", std::string(4096, 't'))}), "a path is too long");
}

TEST(FileTable, MustHaveTheEntriesThatTheHeaderCounts) {
  const Bytes page = encode_file_pages({folder("")}).front();
  const std::array pages{ByteView(page)};
  EXPECT_THROW(decode_file_pages(pages, {.geometry = {1, 32, 0}, .entries = kMaxEntries}), InvalidData);
}

TEST(FileTable, RefusesPathsThatCouldLeaveTheTarget) {
  for (FileTable table : std::vector<FileTable>{{folder(""), file("/etc")},
                                                {folder(""), folder("..")},
                                                {folder(""), file(".")},
                                                {folder(""), file("../x")},
                                                {folder(""), folder("a"), file("a/")},
                                                {folder(""), folder("a"), file("a//b")},
                                                {folder(""), folder("a"), file("a/..")},
                                                {folder(""), file(std::string("a\0b", 3))},
                                                {folder(""), file(std::string(256, 'n'))},
                                                {folder(""), file("a"), file("a")},
                                                {folder(""), file("b"), file("a")},
                                                {folder(""), symlink("a", "/etc"), file("a/passwd")},
                                                {folder(""), file("missing/x")},
                                                {folder(""), file("a", ~0ULL), file("b", 2)},
                                                {file(""), file("a")},
                                                {file("a")},
                                                {symlink("", "/etc")},
                                                {{"", EntryKind::kFile, 04755}}}) {
    EXPECT_THROW(through_pages(table), InvalidData) << printable(table.back().path);
  }
}

}  // namespace
}  // namespace freshet::test
