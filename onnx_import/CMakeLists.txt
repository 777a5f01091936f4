set(generated "${PROJECT_BINARY_DIR}/generated/onnx_import")
file(MAKE_DIRECTORY "${generated}")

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
  "${generated}/Schemas.inc" "${generated}/SchemaBuilders.inc")
target_link_libraries(TidyOnnxImport PUBLIC TidyGraphIr PRIVATE Onnx)
