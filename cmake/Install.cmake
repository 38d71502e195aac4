# The target `programs`, which is everything but the tests, and the installed tree, which works wherever it is moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(products tannin)
foreach(folder IN ITEMS plugins/reference plugins/cpu plugins/gpu tools samples)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "EXECUTABLE|MODULE_LIBRARY")
      list(APPEND products ${target})
    endif()
  endforeach()
endforeach()
add_custom_target(programs)
add_dependencies(programs ${products})

set_target_properties(${products} PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
set_target_properties(tannin PROPERTIES EXPORT_NAME runtime)
list(REMOVE_ITEM products tannin)
install(TARGETS ${products} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS tannin EXPORT Tannin INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tannin TYPE INCLUDE)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Tannin)
write_basic_package_version_file(TanninConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT Tannin NAMESPACE tannin:: FILE TanninConfig.cmake DESTINATION ${package})
install(FILES ${PROJECT_BINARY_DIR}/TanninConfigVersion.cmake DESTINATION ${package})
