add_library(TidyCommandLine STATIC common/ShapeReport.cpp)
target_link_libraries(TidyCommandLine PUBLIC TidyGraphPasses)

add_executable(tensor-tidy
  tensor-tidy/AdviseCommand.cpp
  tensor-tidy/CheckCommand.cpp
  tensor-tidy/Completion.cpp
  tensor-tidy/DecoderCalls.cpp
  tensor-tidy/FixCommand.cpp
  tensor-tidy/FixDecoder.cpp
  tensor-tidy/FixReport.cpp
  tensor-tidy/FixRequest.cpp
  tensor-tidy/InitCommand.cpp
  tensor-tidy/Main.cpp
  tensor-tidy/RuleCommand.cpp
  tensor-tidy/ServerCommand.cpp
  tensor-tidy/ShapesCommand.cpp
  tensor-tidy/Strings.cpp
  tensor-tidy/Survey.cpp
  tensor-tidy/TargetsCommand.cpp
  tensor-tidy/server/Documents.cpp
  tensor-tidy/server/JsonRpc.cpp
  tensor-tidy/server/Lines.cpp
  tensor-tidy/server/Messages.cpp
  tensor-tidy/server/Results.cpp)
target_link_libraries(tensor-tidy PRIVATE
  TidyCommandLine TidyDriver CLI11::CLI11
  MLIRLspServerSupportLib)
add_dependencies(tensor-tidy tensor-tidy-cxx tensor-tidy-runtime)

add_executable(tensor-tidy-runtime tensor-tidy-runtime/Main.cpp tensor-tidy-runtime/Npz.cpp)
target_link_libraries(tensor-tidy-runtime PRIVATE TidyGraphFixits OnnxRuntime ${ZIP_LIBRARY})

add_executable(tensor-tidy-opt tensor-tidy-opt/Main.cpp)
target_link_libraries(tensor-tidy-opt PRIVATE TidyCommandLine TidyGraphFixits)

# The three hosts of the C++ checks.
add_clang_based_library(TidyToolchain common/Toolchain.cpp)
target_link_libraries(TidyToolchain PUBLIC TidySupport)
target_compile_definitions(TidyToolchain PRIVATE
  TENSOR_TIDY_COMPILER="${CMAKE_CXX_COMPILER}"
  TENSOR_TIDY_RESOURCE_DIR="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}")

add_executable(tensor-tidy-cxx
  tensor-tidy-cxx/CompileCommand.cpp
  tensor-tidy-cxx/Compiler.cpp
  tensor-tidy-cxx/Dependencies.cpp
  tensor-tidy-cxx/HeaderCache.cpp
  tensor-tidy-cxx/LowerAction.cpp
  tensor-tidy-cxx/Main.cpp
  tensor-tidy-cxx/NoLint.cpp
  tensor-tidy-cxx/Prelude.cpp)
target_link_libraries(tensor-tidy-cxx PRIVATE TidyCxxFrontEnd TidySourceChecks TidySourceJob TidyToolchain clangTidy)

add_library(TidyModule OBJECT plugin/Module.cpp)
set_target_properties(TidyModule PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(TidyModule PUBLIC TidyCxxFrontEnd TidyProject)

# It takes clang-tidy's own code from the program that loads it.
add_library(tensor-tidy-plugin MODULE)
set_target_properties(tensor-tidy-plugin PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_link_libraries(tensor-tidy-plugin PRIVATE TidyModule)

add_executable(tensor-tidy-clangd tensor-tidy-clangd/Main.cpp)
target_link_libraries(tensor-tidy-clangd PRIVATE TidyModule TidyToolchain clangdMain
  $<LINK_LIBRARY:WHOLE_ARCHIVE,clangDaemonTweaks>)
foreach(wrapped
    IS_FAST_CHECK=_ZN5clang6clangd15isFastTidyCheckEN4llvm9StringRefE
    OPTIONS_FOR_FILE=_ZN5clang6clangd21getTidyOptionsForFileEN4llvm12function_refIFvRNS_4tidy16ClangTidyOptionsENS1_9StringRefEEEES6_
    ACTION_TO_JSON=_ZN5clang6clangd6toJSONERKNS0_10CodeActionE
    CREATE_INVOCATION=_ZN5clang16createInvocationEN4llvm8ArrayRefIPKcEENS_23CreateInvocationOptionsE)
  string(REGEX MATCH "(.*)=(.*)" _ ${wrapped})
  target_compile_definitions(tensor-tidy-clangd PRIVATE ${CMAKE_MATCH_1}="${CMAKE_MATCH_2}")
  target_link_options(tensor-tidy-clangd PRIVATE LINKER:--wrap=${CMAKE_MATCH_2})
endforeach()

set_target_properties(tensor-tidy-plugin PROPERTIES USES_SHARED_LLVM ON)
link_clang_statically(tensor-tidy-cxx tensor-tidy-clangd)

set(programs tensor-tidy tensor-tidy-clangd tensor-tidy-cxx tensor-tidy-runtime)
add_custom_target(programs DEPENDS ${programs})
include("${PROJECT_SOURCE_DIR}/cmake/Install.cmake")
