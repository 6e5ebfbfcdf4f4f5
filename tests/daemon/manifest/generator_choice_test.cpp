// Which generators a seed takes, and when it asks for the GPU.
#include <gtest/gtest.h>

#include "core/backend/cpu_backend.hpp"
#include "daemon/session/file_shares.hpp"
#include "daemon/storage/scan/walk.hpp"
#include "tests/support/trees.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::test {
namespace {

using manifest::Generators;

constexpr std::size_t kSourceBytes = 100 * kSourceWordBytes;

class GeneratorChoice : public testing::Test, public CpuBackend {
 protected:
  [[nodiscard]] std::string_view name() const override { return "gpu"; }

  bool prepare_gpu_hashing(std::uint64_t bytes) override {
    announced.push_back(bytes);
    return hashes_on_gpu;
  }

  Generators seed(std::optional<Generators> requested) {
    const lab::TemporaryFolder folder;
    put_file(folder.path() / "source", Bytes(kSourceBytes, 1));
    WorkerPool workers(1);
    return session::prepare_seed(storage::open_root(folder.path() / "source"), {.generators = requested},
                                 storage::StateFolder(folder.path() / "state"), *this, workers)
        .manifest->header()
        .generators;
  }

  bool hashes_on_gpu = false;
  std::vector<std::uint64_t> announced;
};

TEST_F(GeneratorChoice, TheDefaultIsPublicOnlyIfTheGpuTakesThisShare) {
  EXPECT_EQ(seed({}), Generators::kPublisher);
  hashes_on_gpu = true;
  EXPECT_EQ(seed({}), Generators::kPublic);
  EXPECT_EQ(announced, std::vector<std::uint64_t>(2, kSourceBytes));
}

TEST_F(GeneratorChoice, ARequestStandsAndPublisherGeneratorsAskForNoGpu) {
  EXPECT_EQ(seed(Generators::kPublic), Generators::kPublic);
  hashes_on_gpu = true;
  announced.clear();
  EXPECT_EQ(seed(Generators::kPublisher), Generators::kPublisher);
  EXPECT_TRUE(announced.empty());
}

}  // namespace
}  // namespace freshet::test
