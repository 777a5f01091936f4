set(generated "${PROJECT_BINARY_DIR}/generated/lint")
embed_files("${generated}/Embedded.inc" "docs/rules/*.md" "lint/report/html/*.css" "targets/frameworks/*.toml")

# Clang comes with the shared libLLVM, beside which a second copy of LLVMSupport cannot live.
set(support "$<IF:$<BOOL:$<TARGET_PROPERTY:USES_SHARED_LLVM>>,LLVM,LLVMSupport>")

# What reading a target file takes. The build runs it on the built-in ones.
add_library(TidyTargetFiles STATIC
  Files.cpp
  Text.cpp
  constraints/Constraint.cpp
  constraints/Evaluate.cpp
  constraints/Parse.cpp
  targets/ChipFile.cpp
  targets/ConstraintFile.cpp
  targets/Stack.cpp
  targets/TargetFile.cpp)
target_link_libraries(TidyTargetFiles PUBLIC "${support}" fmt::fmt tomlplusplus::tomlplusplus)

add_executable(compile-targets targets/CompileTargets.cpp)
set_target_properties(compile-targets PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(compile-targets PRIVATE TidyTargetFiles)
file(GLOB target_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/targets/*/*.toml")
add_custom_command(
  OUTPUT "${generated}/Targets.inc"
  COMMAND compile-targets "${PROJECT_SOURCE_DIR}/targets" "${generated}/Targets.inc"
  DEPENDS compile-targets ${target_files}
  VERBATIM)

add_library(TidyLint STATIC
  Embedded.cpp
  Finding.cpp
  Json.cpp
  JsonFile.cpp
  Rule.cpp
  TorchFunctions.cpp
  advice/Advice.cpp
  advice/Device.cpp
  advice/Footprint.cpp
  advice/Prices.cpp
  advice/Ranking.cpp
  advice/Remedies.cpp
  advice/Units.cpp
  advice/Workload.cpp
  report/GithubReport.cpp
  report/JsonReport.cpp
  report/Report.cpp
  report/SarifReport.cpp
  report/TextReport.cpp
  report/advice/AdviceJson.cpp
  report/advice/AdviceText.cpp
  report/advice/Wording.cpp
  report/html/AdviceSections.cpp
  report/html/FindingCard.cpp
  report/html/Markup.cpp
  report/html/Page.cpp
  report/html/Plots.cpp
  settings/Baseline.cpp
  settings/PathPatterns.cpp
  settings/Settings.cpp
  settings/SettingsFile.cpp
  targets/Operators.cpp
  targets/Target.cpp
  targets/TorchSupport.cpp
  "${generated}/Targets.inc")
set_target_properties(TidyTargetFiles TidyLint PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(TidyLint PUBLIC TidyTargetFiles)
