# libtannin_cpu.so only chooses among the libraries libtannin_cpu_<instruction set>.so. Each of those is the whole
# plugin, with simd/ compiled for its instruction set, so code for one can never be linked into the path of another.

find_package(TBB REQUIRED)
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp kernels/*.cpp)
file(GLOB vector_sources CONFIGURE_DEPENDS simd/*.cpp)

add_library(tannin_cpu_shared OBJECT ${sources})
tannin_expose_folder(tannin_cpu_shared)
set_target_properties(tannin_cpu_shared PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_libraries(tannin_cpu_shared PUBLIC tannin_runtime_headers TBB::tbb)
target_precompile_headers(tannin_cpu_shared PRIVATE ${tannin_common_headers})

# GCC only interleaves independent chains of instructions if it schedules before it allocates registers.
set_source_files_properties(simd/formulas.cpp simd/softmax.cpp PROPERTIES COMPILE_OPTIONS
                            "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")

# Where it allocates each loop's registers apart, GCC spills an input of this one's though some are free.
set_source_files_properties(simd/planar.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fira-region=one>)

tannin_plugin(cpu SOURCES selector/selector.cpp)

function(tannin_instruction_set name)
  tannin_plugin(cpu_${name} SOURCES ${vector_sources} LINKS tannin_cpu_shared)
  string(TOUPPER ${name} title)
  target_compile_definitions(tannin_cpu_${name} PRIVATE TANNIN_INSTRUCTION_SET="${title}" HWY_COMPILE_ONLY_STATIC
                                                        HWY_DISABLE_PCLMUL_AES)
  # The compiler's own vectors, of row numbers, would push a tile's sums out of the registers.
  target_compile_options(tannin_cpu_${name} PRIVATE ${ARGN} -fno-tree-vectorize)
  target_include_directories(tannin_cpu_${name} SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
  if(TANNIN_SANITIZE)
    # With more than ASan, the unrolled loops take many minutes to compile.
    target_compile_options(tannin_cpu_${name} PRIVATE -fno-sanitize=undefined,fuzzer-no-link)
    # Under a sanitizer Highway checks its arguments, and calls its library to report one.
    target_link_libraries(tannin_cpu_${name} PRIVATE hwy)
  endif()
  add_dependencies(tannin_cpu tannin_cpu_${name})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # ThreadSanitizer does not see accesses of more than 16 bytes, so a race between wider vectors would pass.
  if(NOT TANNIN_SANITIZE STREQUAL "thread")
    tannin_instruction_set(avx512 -march=x86-64-v4 -mprfchw)
    tannin_instruction_set(avx2 -march=x86-64-v3 -mprfchw)
  endif()
  tannin_instruction_set(sse4 -march=x86-64-v2)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # Highway 1.0 marks all its functions as needing crypto. No kernel uses it, so a processor may lack it.
  tannin_instruction_set(neon -march=armv8-a+crypto)
else()
  message(FATAL_ERROR "The CPU plugin has no kernels for ${CMAKE_SYSTEM_PROCESSOR}. Build with -DTANNIN_BUILD_CPU=OFF.")
endif()
