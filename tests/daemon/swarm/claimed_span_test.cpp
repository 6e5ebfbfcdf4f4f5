#include "daemon/swarm/claimed_span.hpp"

#include <gtest/gtest.h>

#include "core/coding/coder.hpp"
#include "core/util/random.hpp"

namespace freshet::test {
namespace {

TEST(ClaimedSpan, AgreesWithEliminationInTheField) {
  for (std::uint64_t run = 0; run < 300; ++run) {
    Rng rng(run);
    const std::size_t dimension = 1 + rng.below(12);
    swarm::ClaimedSpan quick(dimension);
    Subspace exact(dimension);
    // Few seeds, so that they repeat.
    const auto draw = [&] {
      return expand_vector_seed({static_cast<std::uint8_t>(rng.below(dimension))}, dimension);
    };
    for (std::size_t step = 0; step < 3 * dimension; ++step) {
      const std::size_t kind = rng.below(run % 2 == 0 ? 8 : 9);
      Coefficients vector = draw();
      if (kind < 3) {
        const std::size_t block = rng.below(dimension);
        ASSERT_EQ(quick.insert_unit(block), exact.insert_unit(block)) << run;
      } else if (kind < 8) {
        ASSERT_EQ(quick.insert_drawn(vector), exact.insert(vector)) << run;
      } else {
        std::ranges::transform(vector, draw(), vector.begin(),
                               [](const Scalar& a, const Scalar& b) { return a - b; });
        ASSERT_EQ(quick.insert(vector), exact.insert(vector)) << run;
      }
      ASSERT_EQ(quick.rank(), exact.rank()) << run;
    }
    EXPECT_EQ(quick.exact().rank(), exact.rank());
  }
}

}  // namespace
}  // namespace freshet::test
