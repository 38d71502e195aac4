tannin_layer(runtime USES frontend passes LINKS Threads::Threads)
set_source_files_properties(api/core.cpp PROPERTIES COMPILE_DEFINITIONS TANNIN_VERSION="${PROJECT_VERSION}")
