set(generated "${PROJECT_BINARY_DIR}/generated/onnx_import")
set(dialect "${CMAKE_CURRENT_SOURCE_DIR}/Dialect.td")
set(generated_files "")
foreach(part dialect typedef attrdef op)
  foreach(form decls defs)
    run_tablegen("${dialect}" "${generated}/${part}-${form}.inc" -gen-${part}-${form}
                 -dialect=onnx -typedefs-dialect=onnx -attrdefs-dialect=onnx)
    list(APPEND generated_files "${generated}/${part}-${form}.inc")
  endforeach()
endforeach()

add_executable(generate-schemas GenerateSchemas.cpp)
set_target_properties(generate-schemas PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                  "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(generate-schemas PRIVATE Onnx fmt::fmt)
add_custom_command(
  OUTPUT "${generated}/Schemas.inc" "${generated}/SchemaBuilders.inc"
  COMMAND generate-schemas "${generated}/Schemas.inc" "${generated}/SchemaBuilders.inc"
  DEPENDS generate-schemas
  VERBATIM)

add_library(TidyOnnxImport STATIC
  Authoring.cpp
  Dialect.cpp
  DType.cpp
  Exporter.cpp
  ExternalData.cpp
  FileKind.cpp
  Importer.cpp
  ModelFile.cpp
  Payloads.cpp
  Schema.cpp
  TensorValues.cpp
  WeightFaults.cpp
  WeightFiles.cpp
  ${generated_files}
  "${generated}/Schemas.inc" "${generated}/SchemaBuilders.inc")
target_link_libraries(TidyOnnxImport PUBLIC TidySupport MLIRIR PRIVATE Onnx)
