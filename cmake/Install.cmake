# `cmake --install` gives a tree that can be moved, and needs only glibc: the programs in `bin`, and
# their libraries and headers in `libexec/tensor-tidy`. `pip install --target` would drop a `lib`.
set(private libexec/tensor-tidy)
install(TARGETS ${programs} DESTINATION bin)
# RPATH comes before LD_LIBRARY_PATH, where a cluster's modules put an older libstdc++.
foreach(program IN LISTS programs)
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
endforeach()
install(DIRECTORY "${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include" DESTINATION ${private}/clang)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/schemas" DESTINATION share/tensor-tidy)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" DESTINATION share/tensor-tidy/licenses)

# A standard library, for a machine with no compiler. Toolchain.cpp knows these places.
set(bundled_headers "${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include/stddef.h")
foreach(folder IN LISTS CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
  if(folder MATCHES "/([^/]+-conda-linux-gnu/sysroot/usr/include)$")
    install(DIRECTORY "${folder}/" DESTINATION ${private}/${CMAKE_MATCH_1})
    list(APPEND bundled_headers "${folder}/stdio.h" "${folder}/linux/types.h")
  elseif(folder MATCHES "/include/c\\+\\+$")
    install(DIRECTORY "${folder}" DESTINATION ${private})
    list(APPEND bundled_headers "${folder}/vector")
  endif()
endforeach()

configure_file("${PROJECT_SOURCE_DIR}/cmake/Bundle.cmake.in" Bundle.cmake @ONLY)
install(SCRIPT "${CMAKE_CURRENT_BINARY_DIR}/Bundle.cmake")
