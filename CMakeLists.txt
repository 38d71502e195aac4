cmake_minimum_required(VERSION 3.25)
project(Tannin VERSION 0.1.0 DESCRIPTION "A model compiler and inference runtime" LANGUAGES CXX)

option(TANNIN_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Settings.cmake)
include(cmake/Layers.cmake)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# In order: each folder may use only those before it. The layers up to plugins/reference make up libtannin.so.
add_library(tannin SHARED)
add_library(tannin::runtime ALIAS tannin)
target_include_directories(tannin PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(tannin INTERFACE cxx_std_17)

add_subdirectory(system)
add_subdirectory(ir)
add_subdirectory(frontend)
add_subdirectory(passes)
add_subdirectory(runtime)
add_subdirectory(analysis)
add_subdirectory(plugins/reference)
add_subdirectory(plugins/cpu)
add_subdirectory(plugins/gpu)
add_subdirectory(tools)
add_subdirectory(samples)
add_subdirectory(benchmarks)
include(cmake/Install.cmake)

if(TANNIN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
