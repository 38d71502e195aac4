# Compiler settings and output folders, for every target of the project.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, Debug or RelWithDebInfo" FORCE)
endif()

# A project that brings Tannin in, and names no build type, would get kernels that are many times slower.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2)
endif()

# Hot loops are vectorised by hand, so -O3 would only cost build time and size.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -fno-semantic-interposition)
# At its higher level, GCC mistakes the braced lists in a conditional expression for dangling ones.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wdangling-pointer=1>)

set(TANNIN_SANITIZE "" CACHE STRING "For Clang: thread, or address, which brings UBSan and coverage for libFuzzer too")
if(TANNIN_SANITIZE STREQUAL "address")
  # ASan finds null pointers and overruns too, and UBSan's checks for them are slow to compile.
  add_compile_options(-O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link
                      -fno-sanitize=vptr,function,null,object-size)
  add_link_options(-fsanitize=address,undefined)
elseif(TANNIN_SANITIZE)
  add_compile_options(-O1 -gline-tables-only -fsanitize=${TANNIN_SANITIZE})
  add_link_options(-fsanitize=${TANNIN_SANITIZE})
endif()

# To parse these is a third of the time that most files take to compile, or to lint.
set(tannin_common_headers <algorithm> <array> <atomic> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex>
                          <numeric> <optional> <ranges> <set> <span> <sstream> <string> <unordered_map> <variant>
                          <vector> <fmt/core.h>)

find_program(CCACHE ccache)
if(CCACHE AND PROJECT_IS_TOP_LEVEL)
  # Without this sloppiness, it passes over whatever uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1 ${CCACHE})
endif()
