# This folder also builds on its own, against an installed Tannin.
cmake_minimum_required(VERSION 4.4)
if(NOT TARGET tannin::runtime)
  project(TanninSamples LANGUAGES CXX)
  find_package(Tannin REQUIRED)
endif()

set(CMAKE_CXX_STANDARD 17)
find_library(STB_LIBRARY stb REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM sample)
  add_executable(${sample} ${source})
  target_link_libraries(${sample} PRIVATE tannin::runtime ${STB_LIBRARY})
endforeach()
