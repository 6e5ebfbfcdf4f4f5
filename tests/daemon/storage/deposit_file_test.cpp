#include "daemon/storage/download/deposit_file.hpp"

#include "core/digest/sha256.hpp"
#include "tests/daemon/storage/published_tree.hpp"
#include "tests/support/generation.hpp"

namespace freshet::test {
namespace {

class Deposits : public PublishedTree {
 protected:
  void SetUp() override {
    put_file(source, Rng(1).bytes(6 * kBlockBytes));
    publish();
  }

  [[nodiscard]] std::shared_ptr<storage::DepositFile> open() const {
    return std::make_shared<storage::DepositFile>(std::make_shared<storage::PartFolder>(target), *manifest);
  }

  static Bytes payload(std::uint8_t fill) {
    return Bytes(20 * kCodedWordBytes, fill);
  }  // NOLINT(modernize-return-braced-init-list)

  const Coefficients vector{Scalar::from_u64(1), Scalar::from_u64(9)};
  const Path file = storage::PartFolder::path_for(target) / "deposits";
};

TEST_F(Deposits, HaveTheBytesOfVersionOne) {
  open()->keep(Generation{1}, vector, payload(7));
  Bytes body(4 + 4 * 32);
  body[0] = body[4] = 1;
  body[36] = 9;
  append(body, payload(7));
  const Digest checksum = sha256_of_parts({bytes_of("freshet deposit 1"), manifest->content_id(), body});
  body.insert(body.begin(), checksum.begin(), checksum.end());
  EXPECT_EQ(read_file_if_present(file), body);
}

TEST_F(Deposits, GiveUpTheirRoomOnlyOnceDecodedAndUnused) {
  const auto deposits = open();
  deposits->keep(Generation{0}, Coefficients(4, vector[0]), payload(1));
  CheckedRef in_use = deposits->keep(Generation{1}, vector, payload(2));
  deposits->on_decoded(Generation{1});
  EXPECT_TRUE(deposits->take_spent().empty());
  in_use.reset();
  const std::uintmax_t size = std::filesystem::file_size(file);
  deposits->reuse(deposits->take_spent());
  EXPECT_EQ(contents(deposits->keep(Generation{0}, Coefficients(4, vector[1]), payload(3))->load()),
            payload(3));
  EXPECT_EQ(std::filesystem::file_size(file), size);
}

// A neighbour's request for a combination may still be queued when the fetch completes.
TEST_F(Deposits, ThoseStillInUseCanBeReadAfterTheCommit) {
  const auto open_files = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  const auto deposits = open();
  const std::ptrdiff_t before = open_files();
  CheckedRef in_use = deposits->keep(Generation{1}, vector, payload(2));
  deposits->on_decoded(Generation{1});
  std::filesystem::remove(file);
  deposits->close();
  EXPECT_EQ(contents(in_use->load()), payload(2));
  in_use.reset();
  EXPECT_EQ(open_files(), before);
}

TEST_F(Deposits, ComeBackUnlessDamagedOrOfOtherContent) {
  {
    const auto deposits = open();
    const CheckedRef first = deposits->keep(Generation{1}, vector, payload(1));
    deposits->keep(Generation{1}, vector, payload(2));
    deposits->sync();
    flip_byte(file, 300);
    EXPECT_THROW(std::ignore = first->load(), Error);
  }
  {
    const std::vector<StoredPacket> found = open()->recover();
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found[0].generation, Generation{1});
    EXPECT_EQ(found[0].vector, vector);
    EXPECT_EQ(contents(found[0].payload->load()), payload(2));
  }
  publish();  // Other generators.
  EXPECT_TRUE(open()->recover().empty());
}

}  // namespace
}  // namespace freshet::test
