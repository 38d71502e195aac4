find_package(GTest REQUIRED)

# One binary holds every C++ test, since linking and starting many would cost more than running them.
tannin_sources(sources)
add_executable(tannin_tests ${sources})
target_include_directories(tannin_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tannin_tests PRIVATE tannin fmt::fmt GTest::gmock_main)
target_compile_options(tannin_tests PRIVATE -O0)

add_test(NAME unit COMMAND tannin_tests)
