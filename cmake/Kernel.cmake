# The kernels in src/kernel/simd, once for each level of vector instructions.
file(GLOB simd_sources CONFIGURE_DEPENDS src/kernel/simd/*.c src/kernel/simd/*.h)

# Vector versions of exp, log and the rest. glibc has them all from 2.35, and SLEEF on any system.
include(CheckLibraryExists)
foreach(library mvec sleefgnuabi)
  check_library_exists(${library} _ZGVeN8v_erf "" HAVE_${library})
  if(HAVE_${library})
    set(simd_definitions HAVE_VECTOR_LIBM)
    target_link_libraries(scree_kernel PUBLIC ${library})
    break()
  endif()
endforeach()

function(scree_simd_level level)
  add_library(scree_simd_${level} OBJECT ${simd_sources})
  set_target_properties(scree_simd_${level} PROPERTIES LINKER_LANGUAGE C)
  scree_strict(scree_simd_${level})
  target_compile_definitions(scree_simd_${level} PRIVATE SIMD_BUILD_${level} ${simd_definitions})
  target_compile_options(scree_simd_${level} PRIVATE -ffp-contract=fast -fno-trapping-math ${ARGN})
  target_sources(scree_kernel PRIVATE $<TARGET_OBJECTS:scree_simd_${level}>)
endfunction()

scree_simd_level(generic)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  scree_simd_level(avx2 -mavx2 -mfma)
  scree_simd_level(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
endif()
