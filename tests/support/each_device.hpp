#pragma once

#include "tests/support/devices.hpp"

/// Runs a suite, whose parameter is a device's name, on the CPU and on the GPU if there is one.
#define ON_EACH_DEVICE(suite)                                                                            \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(device_names().begin() + 1, device_names().end()), \
                           [](const auto& each) { return each.param; })
