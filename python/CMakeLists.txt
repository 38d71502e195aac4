# The package `tannin`. In a build tree it is python/tannin, made of the module and links to the sources.

execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT nanobind_ROOT)
  message(FATAL_ERROR "nanobind is missing. Install it with: ${Python_EXECUTABLE} -m pip install nanobind numpy")
endif()
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tannin)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(tannin_python STABLE_ABI NB_DOMAIN tannin NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(tannin_python PRIVATE tannin::runtime)
target_link_options(tannin_python PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/entry_points.map)
# With the older kind of search path, the interpreter's own counts too. In a conda environment, the module then loads the
# newer libstdc++ that PyTorch needs there.
target_link_options(tannin_python PRIVATE LINKER:--disable-new-dtags)
set_target_properties(tannin_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                                               INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})

file(MAKE_DIRECTORY ${package})
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tannin tannin/*.py tannin/py.typed
     tannin/properties tannin/utils)
foreach(part IN LISTS parts)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tannin/${part} ${package}/${part} SYMBOLIC)
endforeach()

nanobind_add_stub(tannin_stubs MODULE tannin._core OUTPUT ${package}/_core.pyi PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR}
                  DEPENDS tannin_python)

if(SKBUILD)
  install(TARGETS tannin_python LIBRARY DESTINATION . COMPONENT python)
  install(FILES ${package}/_core.pyi DESTINATION . COMPONENT python)
endif()
