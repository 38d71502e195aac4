# CPack reads this for each kind of package. A .deb depends on the distribution's libraries; the tarball carries them.

list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build)
set(CPACK_INSTALL_CMAKE_PROJECTS "${build};Tannin;runtime;/" "${build};Tannin;development;/")
if(CPACK_GENERATOR STREQUAL "TGZ")
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS "${build};Tannin;dependencies;/")
endif()
