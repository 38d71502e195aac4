# Every build compiles it, but only one with TANNIN_SANITIZE=address has libFuzzer to link it with.
add_library(readers_entry OBJECT fuzzer.cpp)
target_link_libraries(readers_entry PUBLIC tool_kit)

if(TANNIN_SANITIZE STREQUAL "address")
  add_executable(readers_fuzzer)
  set_target_properties(readers_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(readers_fuzzer PRIVATE readers_entry)
  target_link_options(readers_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
