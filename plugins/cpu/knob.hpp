#pragma once
#include <cstdlib>
#define KNOB(name, value)                                                \
  ([] {                                                                  \
    static const long v = getenv(#name) ? atol(getenv(#name)) : (value); \
    return v;                                                            \
  }())
