set(generated "${PROJECT_BINARY_DIR}/generated/lint")
embed_files("${generated}/Embedded.inc" "docs/rules/*.md" "lint/report/html/*.css" "targets/frameworks/*.toml")

# Clang comes with the shared libLLVM, beside which a second copy of LLVMSupport cannot live.
set(support "$<IF:$<BOOL:$<TARGET_PROPERTY:USES_SHARED_LLVM>>,LLVM,LLVMSupport>")

add_library(TidySupport STATIC
  support/Embedded.cpp
  support/Files.cpp
  support/Json.cpp
  support/JsonFile.cpp
  support/Mishaps.cpp
  support/Text.cpp)
target_link_libraries(TidySupport PUBLIC "${support}" fmt::fmt)

# What reading a target file takes. The build runs it on the built-in ones.
add_library(TidyTargetFiles STATIC
  constraints/Constraint.cpp
  constraints/Evaluate.cpp
  constraints/Parse.cpp
  targets/ChipFile.cpp
  targets/ConstraintFile.cpp
  targets/Stack.cpp
  targets/TargetFile.cpp)
target_link_libraries(TidyTargetFiles PUBLIC TidySupport tomlplusplus::tomlplusplus)

add_executable(compile-targets targets/CompileTargets.cpp)
set_target_properties(compile-targets PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(compile-targets PRIVATE TidyTargetFiles)
file(GLOB target_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/targets/*/*.toml")
add_custom_command(
  OUTPUT "${generated}/Targets.inc"
  COMMAND compile-targets "${PROJECT_SOURCE_DIR}/targets" "${generated}/Targets.inc"
  DEPENDS compile-targets ${target_files}
  VERBATIM)

add_library(TidyTargets STATIC
  targets/Operators.cpp
  targets/Target.cpp
  targets/TorchFunctions.cpp
  targets/TorchSupport.cpp
  "${generated}/Targets.inc")
target_link_libraries(TidyTargets PUBLIC TidyTargetFiles)

add_library(TidyFindings STATIC
  findings/FaultSite.cpp
  findings/Finding.cpp
  findings/Rule.cpp)
target_link_libraries(TidyFindings PUBLIC TidyTargets)

add_library(TidyAdvice STATIC
  advice/Advice.cpp
  advice/Device.cpp
  advice/Fleet.cpp
  advice/Footprint.cpp
  advice/LanguageModel.cpp
  advice/Prices.cpp
  advice/Ranking.cpp
  advice/Remedies.cpp
  advice/Roofline.cpp
  advice/Units.cpp
  advice/Workload.cpp)
target_link_libraries(TidyAdvice PUBLIC TidyFindings)

add_library(TidySettings STATIC
  settings/Baseline.cpp
  settings/PathPatterns.cpp
  settings/Recognition.cpp
  settings/Settings.cpp
  settings/SettingsFile.cpp)
target_link_libraries(TidySettings PUBLIC TidyAdvice)

add_library(TidyReports STATIC
  report/Causes.cpp
  report/GithubReport.cpp
  report/JsonReport.cpp
  report/Report.cpp
  report/SarifReport.cpp
  report/TextReport.cpp
  report/TextStyle.cpp
  report/TextSummary.cpp
  report/advice/AdviceJson.cpp
  report/advice/AdviceText.cpp
  report/advice/Wording.cpp
  report/html/AdviceSections.cpp
  report/html/FindingCard.cpp
  report/html/Markup.cpp
  report/html/Page.cpp
  report/html/Plots.cpp)
target_link_libraries(TidyReports PUBLIC TidyAdvice)

# These also go into the clang-tidy plugin, which is a shared object.
set_target_properties(TidySupport TidyTargetFiles TidyTargets TidyFindings TidyAdvice TidySettings
  TidyReports PROPERTIES POSITION_INDEPENDENT_CODE ON)
