# The libraries that utils/toolchain/install.sh makes from the wheels of ONNX and ONNX Runtime.
find_library(ONNX_LIBRARY libonnx.a REQUIRED)
add_library(Onnx INTERFACE)
target_compile_definitions(Onnx INTERFACE ONNX_ML=1 ONNX_NAMESPACE=onnx)
target_link_libraries(Onnx INTERFACE "${ONNX_LIBRARY}" protobuf::libprotobuf)

find_library(ONNXRUNTIME_LIBRARY libonnxruntime.so.1 REQUIRED)
find_path(ONNXRUNTIME_HEADERS onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime/core/session REQUIRED)
add_library(OnnxRuntime INTERFACE)
target_include_directories(OnnxRuntime SYSTEM INTERFACE "${ONNXRUNTIME_HEADERS}")
target_link_libraries(OnnxRuntime INTERFACE "${ONNXRUNTIME_LIBRARY}")
