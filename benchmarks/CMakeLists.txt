add_executable(measure measure.cpp)
target_link_libraries(measure PRIVATE tool_kit)
set_target_properties(measure PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
