#pragma once

// The whole public API. A program written for OpenVINO includes this and adds `namespace ov = tannin;`.

// Such programs count on getting these as well.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstring>
#include <iostream>
#include <map>
#include <numeric>
#include <set>
#include <sstream>

#include "tannin/core.hpp"
#include "tannin/exception.hpp"
#include "tannin/preprocess.hpp"
