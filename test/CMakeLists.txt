# The test tools are a second environment, so that building the program does not wait for them.
set(TENSOR_TIDY_TEST_TOOLS "" CACHE PATH "The prefix that holds GoogleTest; empty to build no tests")
if(NOT TENSOR_TIDY_TEST_TOOLS)
  return()
endif()

find_package(GTest REQUIRED CONFIG PATHS "${TENSOR_TIDY_TEST_TOOLS}" NO_DEFAULT_PATH)
add_executable(unit-tests
  unit/ExprPropertyTest.cpp
  unit/ExprTest.cpp
  unit/LimitTest.cpp
  unit/ScalarTest.cpp
  unit/TargetTest.cpp
  unit/TextTest.cpp)
target_link_libraries(unit-tests PRIVATE TidyGraphPasses GTest::gtest_main)
target_compile_definitions(unit-tests PRIVATE TENSOR_TIDY_TARGETS="${PROJECT_SOURCE_DIR}/targets")

# Without libFuzzer they are still built, to replay what it has found.
option(TENSOR_TIDY_FUZZ "Link the fuzz targets with libFuzzer" OFF)
add_library(FuzzReplay STATIC fuzz/Replay.cpp)
target_link_libraries(FuzzReplay PUBLIC TidySettings TidyReports)
add_custom_target(fuzzers)
foreach(source Archive Dimension Limit Model Python Settings TargetFile)
  string(TOLOWER "fuzz-${source}" name)
  add_executable(${name} fuzz/${source}.cpp)
  add_dependencies(fuzzers ${name})
  target_link_libraries(${name} PRIVATE TidyGraphChecks TidyProject TidyPt2Import TidyTextFixits
                        "$<IF:$<BOOL:${TENSOR_TIDY_FUZZ}>,-fsanitize=fuzzer,FuzzReplay>")
endforeach()
