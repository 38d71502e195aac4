find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(STB_LIBRARY stb REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)

# What the programs share. Like them, it uses the public API alone.
file(GLOB sources CONFIGURE_DEPENDS kit/*.cpp)
add_library(tool_kit STATIC ${sources})
tannin_expose_folder(tool_kit)
target_link_libraries(tool_kit PUBLIC tannin::runtime fmt::fmt nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11)
# The parsers are large and run once, so optimising them would only slow the build.
set_source_files_properties(kit/command_line.cpp query_device/main.cpp benchmark_app/records.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)

foreach(program IN ITEMS benchmark_app query_device tannin)
  file(GLOB sources CONFIGURE_DEPENDS ${program}/*.cpp)
  add_executable(${program}_tool ${sources})
  set_target_properties(${program}_tool PROPERTIES OUTPUT_NAME ${program})
  target_link_libraries(${program}_tool PRIVATE tool_kit)
endforeach()
target_link_libraries(benchmark_app_tool PRIVATE ${STB_LIBRARY})
target_link_libraries(tannin_tool PRIVATE ${ZIP_LIBRARY})
