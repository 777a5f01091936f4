add_library(TidyGraphChecks STATIC
  graph/BakedSize.cpp
  graph/Checks.cpp
  graph/ConstantOverflow.cpp
  graph/DataDependentControlFlow.cpp
  graph/DataDependentShape.cpp
  graph/DynamicShape.cpp
  graph/ExceedsMemory.cpp
  graph/Explain.cpp
  graph/ExplainLimit.cpp
  graph/InvalidModel.cpp
  graph/OfferFixes.cpp
  graph/SlowDType.cpp
  graph/SplitGraph.cpp
  graph/UnknownShape.cpp
  graph/UnsupportedDType.cpp
  graph/UnsupportedFile.cpp
  graph/UnsupportedOp.cpp
  graph/WastedTiles.cpp)
target_link_libraries(TidyGraphChecks PUBLIC TidyGraphFixits)

add_clang_based_library(TidyCxxChecks
  cxx/Checks.cpp
  cxx/DataDependentControlFlow.cpp
  cxx/DataDependentShape.cpp
  cxx/DynamicShape.cpp
  cxx/Explain.cpp
  cxx/HardcodedDevice.cpp
  cxx/HostSync.cpp
  cxx/UncheckedCode.cpp
  cxx/UnsupportedDType.cpp
  cxx/UnsupportedOp.cpp)
target_link_libraries(TidyCxxChecks PUBLIC TidyCxxFixits TidySettings TidyReports)

add_library(TidyPythonChecks STATIC
  python/Checks.cpp
  python/ControlFlow.cpp
  python/Explain.cpp
  python/HardcodedDevice.cpp
  python/HostSync.cpp
  python/Loaders.cpp
  python/Migration.cpp
  python/NoQa.cpp
  python/Shapes.cpp
  python/Support.cpp
  python/UncheckedCode.cpp)
target_link_libraries(TidyPythonChecks PUBLIC TidyPythonFixits TidySettings)
