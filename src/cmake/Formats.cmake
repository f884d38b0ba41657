# Optional libraries that add a file format or read one faster.
function(scree_format_library name header library without)
  scree_find(${name} ${header} ${library})
  if(TARGET scree_dependency::${name})
    target_link_libraries(scree_data PUBLIC scree_dependency::${name})
    target_compile_definitions(scree_data PRIVATE SCREE_HAVE_${name})
  else()
    message(STATUS "lib${library} was not found, so ${without}")
  endif()
endfunction()

scree_format_library(LIBDEFLATE libdeflate.h deflate "gzip chunks are inflated by zlib, more slowly")
scree_format_library(LZF lzf.h lzf "h5py's lzf needs a plugin of HDF5")
