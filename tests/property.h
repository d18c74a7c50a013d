#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <string>

namespace gpuplan {

/// With a fixed seed, unless RC_PARAMS is set. RapidCheck reads it once in a process.
template <class Property>
void check_property(int cases, Property property) {
  const std::string settings = "seed=20260101 max_success=" + std::to_string(cases) + " noshrink=1";
  setenv("RC_PARAMS", settings.c_str(), /*overwrite=*/0);
  EXPECT_TRUE(rc::check(property));
}

}  // namespace gpuplan
