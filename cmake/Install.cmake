# The target `programs`, which is everything but the tests; the installed tree, which works wherever it is moved; and
# the packages of it.

include(CMakePackageConfigHelpers)

# The programs and plugins that these folders build, if they are built.
function(tannin_products result)
  get_directory_property(built SUBDIRECTORIES)
  set(found "")
  foreach(folder IN LISTS ARGN)
    if(NOT ${PROJECT_SOURCE_DIR}/${folder} IN_LIST built)
      continue()
    endif()
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
      get_target_property(type ${target} TYPE)
      if(type MATCHES "EXECUTABLE|MODULE_LIBRARY")
        list(APPEND found ${target})
      endif()
    endforeach()
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

tannin_products(products plugins/reference plugins/cpu plugins/gpu tools)
tannin_products(samples samples)
if(PROJECT_IS_TOP_LEVEL)
  add_custom_target(programs)
  add_dependencies(programs tannin ${products} ${samples})
endif()

file(RELATIVE_PATH bin_to_lib /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
# One search path serves the build tree too. To leave room for a second, CMake would pad it with empty entries, which
# make the loader take libraries from the current folder.
set_target_properties(tannin ${products} ${samples} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON
                      INSTALL_RPATH "$ORIGIN/${bin_to_lib};$ORIGIN;$ORIGIN/${bin_to_lib}/tannin;$ORIGIN/tannin;$ORIGIN/../lib")
# The older kind of search path also serves the libraries that those in the tarball need in turn.
foreach(product IN LISTS products)
  target_link_options(${product} PRIVATE $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:LINKER:--disable-new-dtags>)
endforeach()
set_target_properties(tannin PROPERTIES EXPORT_NAME runtime)
install(TARGETS tannin EXPORT Tannin RUNTIME_DEPENDENCY_SET needed LIBRARY COMPONENT runtime
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS ${products} RUNTIME_DEPENDENCY_SET needed RUNTIME COMPONENT runtime
        LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime)
install(TARGETS ${samples} COMPONENT samples)
install(FILES LICENSE TYPE DOC COMPONENT runtime)
# For the tarball: the libraries that a bare system lacks. The OpenCL loader comes with a GPU's driver. They have a
# folder of their own, or a program that finds libtannin.so would take its zlib and OpenSSL from there too.
install(RUNTIME_DEPENDENCY_SET needed
        PRE_EXCLUDE_REGEXES "^(ld-|lib(c|m|dl|pthread|gcc_s|stdc\\+\\+|OpenCL|tannin)\\.)"
        LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/tannin COMPONENT dependencies EXCLUDE_FROM_ALL)
# The notices of what is compiled in or carried along, as the distribution has them. libzip brings the last three.
foreach(library IN LISTS needed_packages ITEMS libbz2-1.0 libssl3 zlib1g)
  file(REAL_PATH /usr/share/doc/${library}/copyright notice)
  install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/third-party RENAME ${library}.txt COMPONENT runtime OPTIONAL)
endforeach()

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Tannin)
file(RELATIVE_PATH pc_to_include /${CMAKE_INSTALL_LIBDIR}/pkgconfig /${CMAKE_INSTALL_INCLUDEDIR})
write_basic_package_version_file(TanninConfigVersion.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/tannin.pc.in tannin.pc @ONLY)
install(DIRECTORY include/tannin TYPE INCLUDE COMPONENT development)
install(EXPORT Tannin NAMESPACE tannin:: FILE TanninConfig.cmake DESTINATION ${package} COMPONENT development)
install(FILES ${PROJECT_BINARY_DIR}/TanninConfigVersion.cmake DESTINATION ${package} COMPONENT development)
install(FILES ${PROJECT_BINARY_DIR}/tannin.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_NAME tannin)
  set(CPACK_PACKAGE_CONTACT "The Tannin maintainers")
  set(CPACK_PACKAGE_FILE_NAME tannin-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS opencl-icd)
  set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/Components.cmake)
  include(CPack)
endif()
