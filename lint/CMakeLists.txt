embed_files("${PROJECT_BINARY_DIR}/generated/lint/Embedded.inc" "docs/rules/*.md" "targets/*/*.toml")

add_library(TidyLint STATIC
  Embedded.cpp
  Files.cpp
  Finding.cpp
  JsonReport.cpp
  Rule.cpp
  Settings.cpp
  Target.cpp
  TargetFile.cpp
  Text.cpp
  TextReport.cpp
  TorchFunctions.cpp)
set_target_properties(TidyLint PROPERTIES POSITION_INDEPENDENT_CODE ON)
# Clang comes with the shared libLLVM, beside which a second copy of LLVMSupport cannot live.
target_link_libraries(TidyLint
  PUBLIC "$<IF:$<BOOL:$<TARGET_PROPERTY:USES_SHARED_LLVM>>,LLVM,LLVMSupport>" fmt::fmt
  PRIVATE tomlplusplus::tomlplusplus)
