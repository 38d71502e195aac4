add_executable(measure measure.cpp)
target_link_libraries(measure PRIVATE tool_kit)
set_target_properties(measure PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)

add_executable(calls calls.cpp)
target_compile_definitions(calls PRIVATE PROJECT_FOLDER="${PROJECT_SOURCE_DIR}")
target_link_libraries(calls PRIVATE tannin::runtime)
set_target_properties(calls PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
