# A user's project, which gets Tannin from a git URL or from an installed package.
cmake_minimum_required(VERSION 4.4)
project(TanninUser LANGUAGES CXX)

if(TANNIN_URL)
  include(FetchContent)
  FetchContent_Declare(Tannin GIT_REPOSITORY ${TANNIN_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(Tannin)
else()
  find_package(Tannin REQUIRED)
endif()

add_executable(classify ../../samples/classify.cpp)
target_link_libraries(classify PRIVATE tannin::runtime stb)
