find_package(nlohmann_json REQUIRED)

tannin_layer(analysis USES runtime LINKS nlohmann_json::nlohmann_json)
# The JSON library is large and runs once, so optimising it would only slow the build.
set_source_files_properties(comparison_report.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
