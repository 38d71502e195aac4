find_package(OpenCL REQUIRED)

tannin_plugin(gpu LINKS OpenCL::OpenCL Threads::Threads)
target_precompile_headers(tannin_gpu PRIVATE ${tannin_common_headers})
# A later call than 1.2's is made only where an extension promises it.
target_compile_definitions(tannin_gpu PRIVATE CL_TARGET_OPENCL_VERSION=200 CL_USE_DEPRECATED_OPENCL_1_2_APIS)

# Each .cl file becomes a row {name, text} of a table that source.cpp includes.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernels})
set(rows "")
foreach(kernel IN LISTS kernels)
  cmake_path(GET kernel FILENAME name)
  file(READ ${kernel} text)
  string(APPEND rows "{\"${name}\", R\"opencl(${text})opencl\"},\n")
endforeach()
file(CONFIGURE OUTPUT embedded/kernel_files.inc CONTENT "@rows@" @ONLY)
target_include_directories(tannin_gpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
