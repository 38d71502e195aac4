# Each source folder is one target, made of all the .cpp files in and below it.

function(tannin_sources result)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*.cpp)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Makes the current folder visible as "<folder>/x.hpp" to `target` and to what links it, and to nothing else.
# That is how the build keeps a folder from including one that it does not declare.
function(tannin_expose_folder target)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(root ${PROJECT_BINARY_DIR}/layers/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# tannin_layer(<name> [USES <layer>...] [LINKS <library>...])
# A part of libtannin.so. Plugins and tests get at its headers through the target tannin_<name>_headers.
function(tannin_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LINKS")
  tannin_sources(sources)
  list(TRANSFORM layer_USES PREPEND tannin_)
  add_library(tannin_${name} OBJECT ${sources})
  tannin_expose_folder(tannin_${name})
  target_include_directories(tannin_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(tannin_${name} PUBLIC ${layer_USES} fmt::fmt PRIVATE ${layer_LINKS})
  target_link_libraries(tannin PRIVATE tannin_${name})
  if(layer_USES)
    target_precompile_headers(tannin_${name} REUSE_FROM tannin_system)
  else()
    target_precompile_headers(tannin_${name} PRIVATE ${tannin_common_headers})
  endif()

  add_library(tannin_${name}_headers INTERFACE)
  target_include_directories(tannin_${name}_headers
                             INTERFACE $<TARGET_PROPERTY:tannin_${name},INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(tannin_${name}_headers INTERFACE tannin fmt::fmt)
endfunction()

# tannin_plugin(<name> [SOURCES <file>...] [LINKS <library>...])
# libtannin_<name>.so, which libtannin.so loads from its own folder on first use.
function(tannin_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "" "" "SOURCES;LINKS")
  if(NOT plugin_SOURCES)
    tannin_sources(plugin_SOURCES)
  endif()
  add_library(tannin_${name} MODULE ${plugin_SOURCES})
  tannin_expose_folder(tannin_${name})
  set_target_properties(tannin_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(tannin_${name} PRIVATE tannin_runtime_headers ${plugin_LINKS})
  target_link_options(tannin_${name} PRIVATE $<$<NOT:$<BOOL:${TANNIN_SANITIZE}>>:LINKER:--no-undefined>
                      LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/entry_points.map)
  if(TARGET tannin_with_plugins)
    add_dependencies(tannin_with_plugins tannin_${name})
  endif()
endfunction()
