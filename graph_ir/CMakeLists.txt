set(generated "${PROJECT_BINARY_DIR}/generated/graph_ir")
set(dialect "${CMAKE_CURRENT_SOURCE_DIR}/Dialect.td")
set(generated_files "")
foreach(part dialect typedef attrdef op)
  foreach(form decls defs)
    run_tablegen("${dialect}" "${generated}/${part}-${form}.inc" -gen-${part}-${form}
                 -dialect=onnx -typedefs-dialect=onnx -attrdefs-dialect=onnx)
    list(APPEND generated_files "${generated}/${part}-${form}.inc")
  endforeach()
endforeach()

add_library(TidyGraphIr STATIC Dialect.cpp DType.cpp Recorded.cpp ${generated_files})
target_link_libraries(TidyGraphIr PUBLIC TidySupport MLIRIR)
