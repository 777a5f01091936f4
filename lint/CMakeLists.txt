embed_files("${PROJECT_BINARY_DIR}/generated/lint/Embedded.inc" "docs/rules/*.md" "targets/*/*.toml")

add_library(TidyLint STATIC
  Embedded.cpp
  Finding.cpp
  JsonReport.cpp
  Rule.cpp
  Target.cpp
  TargetFile.cpp
  Text.cpp
  TextReport.cpp)
target_link_libraries(TidyLint PUBLIC LLVMSupport fmt::fmt PRIVATE tomlplusplus::tomlplusplus)
