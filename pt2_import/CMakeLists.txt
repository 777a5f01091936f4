set(generated "${PROJECT_BINARY_DIR}/generated")
set(messages "${generated}/pt2_import/Program.pb.cc" "${generated}/pt2_import/Program.pb.h")
add_custom_command(
  OUTPUT ${messages}
  COMMAND protobuf::protoc "--proto_path=${PROJECT_SOURCE_DIR}" "--cpp_out=${generated}"
          "${CMAKE_CURRENT_SOURCE_DIR}/Program.proto"
  DEPENDS Program.proto
  VERBATIM)
set_source_files_properties(${messages} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(TidyPt2Import STATIC Formulas.cpp Importer.cpp Pt2File.cpp ZipFile.cpp ${messages})
target_link_libraries(TidyPt2Import PUBLIC TidyGraphIr PRIVATE protobuf::libprotobuf ${CMAKE_DL_LIBS})

# libzip is opened at run time, by the name under which the wheel has it for tensor-tidy-runtime.
file(REAL_PATH "${ZIP_LIBRARY}" zip_file)
string(REGEX MATCH "libzip\\.so\\.[0-9]+" zip_name "${zip_file}")
target_compile_definitions(TidyPt2Import PRIVATE TENSOR_TIDY_LIBZIP="${zip_name}")
