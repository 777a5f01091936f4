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
  graph/FixTrial.cpp
  graph/HostSync.cpp
  graph/InvalidModel.cpp
  graph/OfferFixes.cpp
  graph/SlowDType.cpp
  graph/SplitGraph.cpp
  graph/UnknownShape.cpp
  graph/UnsupportedDType.cpp
  graph/UnsupportedFile.cpp
  graph/UnsupportedOp.cpp
  graph/ValueOverflow.cpp
  graph/WastedTiles.cpp)
target_link_libraries(TidyGraphChecks PUBLIC TidyGraphFixits)

add_library(TidySourceChecks STATIC
  source/Batches.cpp
  source/BlendedSelect.cpp
  source/BrokenReplicas.cpp
  source/Checks.cpp
  source/CudaBackend.cpp
  source/CudaMixedPrecision.cpp
  source/DataDependentControlFlow.cpp
  source/DataDependentShape.cpp
  source/DeprecatedApi.cpp
  source/DeviceCheckpoint.cpp
  source/DynamicShape.cpp
  source/Examination.cpp
  source/Forms.cpp
  source/GraphBreak.cpp
  source/HardcodedDevice.cpp
  source/HostSync.cpp
  source/HostUpload.cpp
  source/OutsideStrategy.cpp
  source/Recompilation.cpp
  source/Regions.cpp
  source/Replays.cpp
  source/Sites.cpp
  source/SlowLoader.cpp
  source/UncheckedCode.cpp
  source/UnendedStep.cpp
  source/UnsafeCapture.cpp
  source/UnsupportedApi.cpp
  source/UnsupportedDType.cpp
  source/UnsupportedOp.cpp
  source/UnusedSuppression.cpp
  source/WastedTiles.cpp)
set_target_properties(TidySourceChecks PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(TidySourceChecks PUBLIC TidySourceFixits TidySettings)
