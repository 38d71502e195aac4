# Programs that know nothing of Tannin but its header. `./dev drop-in` builds them against OpenVINO.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(drop_in_tests ${sources})
set_target_properties(drop_in_tests PROPERTIES CXX_STANDARD 17 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(drop_in_tests PRIVATE -O0)
target_compile_definitions(drop_in_tests PRIVATE PROJECT_FOLDER="${PROJECT_SOURCE_DIR}")
target_link_libraries(drop_in_tests PRIVATE tannin::runtime)
add_test(NAME drop_in COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compare.sh ${CMAKE_CURRENT_SOURCE_DIR}/expected.txt
                              $<TARGET_FILE:drop_in_tests>)
