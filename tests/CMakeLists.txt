find_package(GTest REQUIRED)

add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(test_settings INTERFACE tannin fmt::fmt GTest::gmock_main)
# Tests spend their time in the library, so optimising them would only slow the build.
target_compile_options(test_settings INTERFACE -O0)

# Some replace operator new, which ThreadSanitizer's C++ library defines too. Its malloc still sees every block.
target_link_options(test_settings INTERFACE $<$<STREQUAL:${TANNIN_SANITIZE},thread>:-fno-sanitize-link-c++-runtime>)

# Each folder is one program, <folder>_tests, and one ctest test. The code in support/ goes into all of them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "^(drop_in|readers)/")
foreach(source IN LISTS sources)
  string(REGEX MATCH "^[^/]+" folder ${source})
  if(NOT TARGET ${folder}_tests)
    if(folder STREQUAL "support")
      add_library(support_tests STATIC)
    else()
      add_executable(${folder}_tests)
      add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
      list(APPEND programs ${folder}_tests)
    endif()
    set_target_properties(${folder}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_link_libraries(${folder}_tests PRIVATE test_settings)
  endif()
  target_sources(${folder}_tests PRIVATE ${source})
endforeach()

foreach(program IN LISTS programs)
  target_link_libraries(${program} PRIVATE support_tests)
endforeach()

# The programs share one precompiled header. A library's code is compiled differently, so it needs its own.
list(POP_FRONT programs first)
foreach(target IN ITEMS support_tests ${first})
  target_precompile_headers(${target} PRIVATE ${tannin_common_headers} <gmock/gmock.h>)
endforeach()
foreach(program IN LISTS programs)
  target_precompile_headers(${program} REUSE_FROM ${first})
endforeach()

target_compile_definitions(ops_tests PRIVATE PROJECT_FOLDER="${PROJECT_SOURCE_DIR}")
target_compile_definitions(api_tests PRIVATE PROJECT_FOLDER="${PROJECT_SOURCE_DIR}")

target_link_libraries(tools_tests PRIVATE tool_kit)
# A program that links a sanitized library needs the same compiler and sanitizer.
get_directory_property(sanitizer LINK_OPTIONS)
set(toolchain "-G '${CMAKE_GENERATOR}' -DCMAKE_CXX_COMPILER='${CMAKE_CXX_COMPILER}' -DCMAKE_CXX_FLAGS='${CMAKE_CXX_FLAGS} ${sanitizer}'")
target_compile_definitions(tools_tests PRIVATE PROJECT_FOLDER="${PROJECT_SOURCE_DIR}" BUILD_FOLDER="${PROJECT_BINARY_DIR}"
                                               CMAKE_PROGRAM="${CMAKE_COMMAND}" TOOLCHAIN="${toolchain}")
add_dependencies(tools_tests programs)

# The CPU's kernels are built for several instruction sets, of which a process uses one.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  foreach(set IN ITEMS AVX2 SSE4)
    add_test(NAME cpu_${set} COMMAND cpu_tests --gtest_brief=1)
    add_test(NAME fuzz_${set} COMMAND fuzz_tests --gtest_brief=1 --gtest_filter=*.Cpu)
    set_tests_properties(cpu_${set} fuzz_${set} PROPERTIES ENVIRONMENT TANNIN_MAX_ISA=${set})
  endforeach()
  # These differ from a set above only in how they multiply bytes.
  foreach(set IN ITEMS AVX512 AVX2_VNNI)
    add_test(NAME cpu_${set} COMMAND cpu_tests --gtest_brief=1 --gtest_filter=*int8:*Bytes*)
    set_tests_properties(cpu_${set} PROPERTIES ENVIRONMENT TANNIN_MAX_ISA=${set})
  endforeach()
endif()

add_subdirectory(drop_in)
add_subdirectory(readers)

if(TANNIN_BUILD_PYTHON)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest --quiet test_arrays.py test_lifetimes.py
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()

# It stands between the GPU plugin and the driver.
set_target_properties(gpu_tests PROPERTIES ENABLE_EXPORTS ON)
find_package(OpenCL REQUIRED)
target_link_libraries(gpu_tests PRIVATE OpenCL::OpenCL)
target_sources(gpu_tests PRIVATE ${PROJECT_SOURCE_DIR}/plugins/gpu/driver/absence.cpp)
