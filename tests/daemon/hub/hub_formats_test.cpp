#include <gtest/gtest.h>

#include "daemon/base/text.hpp"
#include "daemon/hub/byte_range.hpp"
#include "daemon/hub/fleet.hpp"
#include "daemon/hub/listing.hpp"
#include "tests/support/trees.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::test {
namespace {

TEST(HubNames, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(hub::Revision::parse("hf://org/model"), (hub::Revision{"models", "org/model", "main"}));
  EXPECT_EQ(hub::Revision::parse("HF://org/model/"), (hub::Revision{"models", "org/model", "main"}));
  EXPECT_EQ(hub::Revision::parse("hf://datasets/org/data@refs/pr/1"),
            (hub::Revision{"datasets", "org/data", "refs/pr/1"}));
  for (const char* name :
       {"hf://", "hf://org/model/file", "hf://../model", "hf://org/model@../x", "hf://a--b/c"})
    EXPECT_THROW(hub::Revision::parse(name), Error) << name;
}

TEST(HubRoutes, AreSplitBeforeTheyAreDecoded) {
  const hub::Route tree =
      hub::Route::parse("/api/datasets/a/b/tree/refs%2Fpr%2F1/c%2Fd?expand=false&recursive=True").value();
  EXPECT_EQ(tree.revision, (hub::Revision{"datasets", "a/b", "refs/pr/1"}));
  EXPECT_EQ(tree.path, "c/d");
  EXPECT_TRUE(tree.is_recursive);
  EXPECT_EQ(hub::Route::parse("/gpt2/resolve/main/a/b").value().revision.repository, "gpt2");
  for (const char* target :
       {"", "/", "/api/agent-harnesses", "/a/b/resolve/main", "/a/b/resolve/main/%2E%2E/c"})
    EXPECT_FALSE(hub::Route::parse(target)) << target;
}

TEST(HubRanges, FollowRfc9110) {
  EXPECT_EQ(hub::parse_range("bytes=0-499", 10'000), (hub::ByteRange{0, 500}));
  EXPECT_EQ(hub::parse_range("bytes=-500", 10'000), (hub::ByteRange{9'500, 10'000}));
  EXPECT_EQ(hub::parse_range("bytes=9500-", 10'000), (hub::ByteRange{9'500, 10'000, true}));
  EXPECT_EQ(hub::parse_range("bytes=1-18446744073709551615", 9), (hub::ByteRange{1, 9}));
  for (const char* header : {"", "bytes=0-0,-1", "bytes=5-4", "bytes=-", "lines=0-1"})
    EXPECT_FALSE(hub::parse_range(header, 9)) << header;
}

TEST(HubGolden, AStoredListing) {
  const std::string stored =
      R"({"info":"{\"sha\":\"0123456789012345678901234567890123456789\"}","tree":[)"
      R"({"oid":"1","path":"a","size":0,"type":"directory"},)"
      R"({"lfs":{"oid":"3","pointerSize":134,"size":7},"oid":"2","path":"a/b","size":7,"type":"file"}],"version":1})";
  const hub::Listing listing = hub::Listing::decode(stored);
  EXPECT_EQ(listing.commit, "0123456789012345678901234567890123456789");
  EXPECT_EQ(listing.entries,
            (std::vector<hub::ListedEntry>{{"a", true, 0, "1"}, {"a/b", false, 7, "2", "3", 134}}));
  EXPECT_EQ(listing.encode(), stored);
}

// The values are from Python's hmac.
TEST(HubGolden, AFleetKey) {
  const lab::TemporaryFolder folder;
  put_file(folder / "key", bytes_of("a secret of the whole fleet\n"));
  const manifest::Ticket ticket = hub::read_fleet_key(folder / "key");
  EXPECT_EQ(to_hex(ticket.content_id), "7a118ccb4abb0441f7518a9034dc338696a3f6123e58a05ad02809b0f4dffea0");
  EXPECT_EQ(to_hex(ticket.secret), "2ce4bb7ec403f65fbdda853c74ed1650");
  put_file(folder / "key", bytes_of("too short\n"));
  EXPECT_THROW(hub::read_fleet_key(folder / "key"), Error);
}

}  // namespace
}  // namespace freshet::test
