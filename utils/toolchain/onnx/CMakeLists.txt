# Builds the parts of ONNX that tensor-tidy uses, from the unpacked wheel in WHEEL: the messages,
# the parser and the schemas.
cmake_minimum_required(VERSION 3.28)
project(onnx LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(Protobuf REQUIRED CONFIG)

file(GLOB_RECURSE sources "${WHEEL}/onnx/defs/*.cc")
add_library(onnx STATIC ${sources} "${WHEEL}/onnx/checker.cc" "${WHEEL}/onnx/common/assertions.cc"
            "${WHEEL}/onnx/common/status.cc" "${WHEEL}/onnx/inliner/inliner.cc"
            "${WHEEL}/onnx/shape_inference/implementation.cc")
target_include_directories(onnx PRIVATE "${WHEEL}" "${PROJECT_BINARY_DIR}")
target_compile_definitions(onnx PRIVATE ONNX_ML=1 ONNX_NAMESPACE=onnx __ONNX_NO_DOC_STRINGS)
target_compile_options(onnx PRIVATE -w -DNDEBUG -ffunction-sections -fdata-sections)
target_link_libraries(onnx PRIVATE protobuf::libprotobuf)

# A run builds a few schemas at most, so they are not worth the optimiser's time.
add_library(messages OBJECT)
protobuf_generate(TARGET messages IMPORT_DIRS "${WHEEL}" OUT_VAR generated
                  PROTOS "${WHEEL}/onnx/onnx-ml.proto" "${WHEEL}/onnx/onnx-data.proto"
                         "${WHEEL}/onnx/onnx-operators-ml.proto")
target_include_directories(messages PRIVATE "${PROJECT_BINARY_DIR}")
target_compile_options(messages PRIVATE -w -O2 -DNDEBUG -ffunction-sections -fdata-sections)
target_link_libraries(messages PRIVATE protobuf::libprotobuf)
target_link_libraries(onnx PRIVATE messages)
add_dependencies(onnx messages)
target_precompile_headers(onnx PRIVATE "${WHEEL}/onnx/defs/schema.h")
set_source_files_properties("${WHEEL}/onnx/defs/parser.cc" PROPERTIES COMPILE_OPTIONS -O2
                            SKIP_PRECOMPILE_HEADERS ON)

install(TARGETS onnx DESTINATION lib)
install(DIRECTORY "${WHEEL}/onnx" "${PROJECT_BINARY_DIR}/onnx" DESTINATION include
        FILES_MATCHING PATTERN "*.h")
