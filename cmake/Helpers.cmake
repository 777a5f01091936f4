# Writes OUTPUT as a list of `{"path", "contents"},` initialisers, one for each file that matches
# the globs, so that the program needs no data files at run time.
function(embed_files output)
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/")
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(text "")
  foreach(file IN LISTS files)
    file(RELATIVE_PATH name "${PROJECT_SOURCE_DIR}" "${file}")
    file(READ "${file}" contents)
    string(APPEND text "{\"${name}\", R\"embedded(${contents})embedded\"},\n")
  endforeach()
  file(WRITE "${output}.new" "${text}")
  file(COPY_FILE "${output}.new" "${output}" ONLY_IF_DIFFERENT)
endfunction()

# Runs mlir-tblgen on INPUT with the remaining arguments.
function(run_tablegen input output)
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND "-I" OUTPUT_VARIABLE includes)
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen" ${ARGN} ${includes} "${input}" -o "${output}"
    DEPENDS "${input}"
    VERBATIM)
endfunction()

# The packaged MLIR archives pull in the shared libLLVM, which doubles the time that a run takes.
# They use nothing of it but LLVMSupport, so point them, and what they link, at that archive.
function(link_llvm_statically target)
  get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
  if(NOT "LLVM" IN_LIST libraries)
    return()
  endif()
  list(TRANSFORM libraries REPLACE "^LLVM$" "LLVMSupport")
  set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES "${libraries}")
  list(FILTER libraries INCLUDE REGEX "^MLIR")
  foreach(library IN LISTS libraries)
    link_llvm_statically(${library})
  endforeach()
endfunction()

# A library of code that works on Clang's AST. It also goes into the plugin, which is a shared object.
function(add_clang_based_library name)
  add_library(${name} STATIC ${ARGN})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON USES_SHARED_LLVM ON)
  target_link_libraries(${name} PUBLIC clang-cpp LLVM)
endfunction()

# The shared libLLVM holds every back end, and would double the size of the wheel. With the archives
# first on the command line, the shared libraries that Clang's targets name supply nothing, and
# `--as-needed` drops them.
function(link_clang_statically)
  file(GLOB archives "${LLVM_LIBRARY_DIR}/libclang[A-Z]*.a" "${LLVM_LIBRARY_DIR}/libLLVM*.a")
  list(FILTER archives EXCLUDE REGEX "libclang(Tidy|Daemon)")
  foreach(program IN LISTS ARGN)
    target_link_options(${program} PRIVATE LINKER:--start-group ${archives} LINKER:--end-group)
    target_link_libraries(${program} PRIVATE LLVMSupport)
  endforeach()
endfunction()

# Compiles the sources of each folder of each target as one unit. Most of the compiler's time goes to
# the headers of LLVM, which it would otherwise read for each file.
function(build_folders_as_units)
  get_directory_property(folders SUBDIRECTORIES)
  foreach(folder IN LISTS folders)
    get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
      get_target_property(sources ${target} SOURCES)
      list(FILTER sources INCLUDE REGEX "\\.cpp$")
      set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
      foreach(source IN LISTS sources)
        cmake_path(GET source PARENT_PATH parent)
        string(MAKE_C_IDENTIFIER "${target}/${parent}" group)
        set_source_files_properties("${folder}/${source}" TARGET_DIRECTORY ${target}
                                    PROPERTIES UNITY_GROUP ${group})
      endforeach()
    endforeach()
  endforeach()
endfunction()
