add_library(TidyGraphChecks STATIC
  graph/Checks.cpp
  graph/DataDependentControlFlow.cpp
  graph/DataDependentShape.cpp
  graph/DynamicShape.cpp
  graph/Explain.cpp
  graph/InvalidModel.cpp
  graph/UnknownShape.cpp
  graph/UnsupportedDType.cpp
  graph/UnsupportedOp.cpp)
target_link_libraries(TidyGraphChecks PUBLIC TidyGraphPasses)
