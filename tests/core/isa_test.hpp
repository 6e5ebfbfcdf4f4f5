// The fixture of a test that runs once for each instruction set.
#pragma once

#include <gtest/gtest.h>

#include "core/util/cpu_features.hpp"

namespace freshet::test {

class IsaTest : public testing::TestWithParam<Isa> {
 protected:
  void SetUp() override {
    if (!cpu_has(GetParam())) GTEST_SKIP() << "this CPU has no " << isa_name(GetParam());
  }
};

inline std::string name_of_isa(const testing::TestParamInfo<Isa>& isa) {
  return std::string(isa_name(isa.param));
}

}  // namespace freshet::test
