add_library(TidyTextFixits STATIC text/EditedText.cpp)
target_link_libraries(TidyTextFixits PUBLIC TidyFindings)

# A form lists itself as the program starts. Nothing names it, so it is linked as an object.
file(GLOB_RECURSE forms CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} graph/forms/*.cpp)
add_library(TidyGraphForms OBJECT ${forms})
target_link_libraries(TidyGraphForms PUBLIC TidyGraphPasses)

add_library(TidyGraphFixits STATIC
  graph/Limits.cpp
  graph/Rewrite.cpp
  graph/Signature.cpp
  graph/PendingFile.cpp
  graph/UnchangedNodes.cpp
  graph/adapt/Adapter.cpp
  graph/adapt/Narrow.cpp
  graph/adapt/Opset.cpp
  graph/adapt/TargetFit.cpp
  graph/adapt/Replacer.cpp
  graph/adapt/Search.cpp
  graph/build/Builder.cpp
  graph/build/Edits.cpp
  graph/build/Finish.cpp
  graph/build/ScatterRows.cpp
  graph/build/SizeValues.cpp
  graph/build/Wire.cpp
  graph/decoder/AllRows.cpp
  graph/decoder/Branch.cpp
  graph/decoder/CacheRules.cpp
  graph/decoder/CacheView.cpp
  graph/decoder/Caches.cpp
  graph/decoder/Decoder.cpp
  graph/decoder/LastLogits.cpp
  graph/decoder/MaskValues.cpp
  graph/decoder/Phase.cpp
  graph/decoder/Roles.cpp
  graph/decoder/Side.cpp
  graph/decoder/Uses.cpp
  graph/decoder/Weights.cpp
  graph/masks/FiniteMasks.cpp
  graph/masks/Levels.cpp
  graph/pad/BoundWatch.cpp
  graph/pad/Capacities.cpp
  graph/pad/Interface.cpp
  graph/pad/Layout.cpp
  graph/pad/LoopState.cpp
  graph/pad/Lowering.cpp
  graph/pad/MakeStatic.cpp
  graph/pad/NotANumber.cpp
  graph/pad/PadStep.cpp
  graph/pad/Relation.cpp
  graph/pad/Risk.cpp
  graph/pad/Rules.cpp
  graph/pad/rules/Branch.cpp
  graph/pad/rules/Contract.cpp
  graph/pad/rules/Elementwise.cpp
  graph/pad/rules/Gather.cpp
  graph/pad/rules/Generate.cpp
  graph/pad/rules/Loop.cpp
  graph/pad/rules/Normalize.cpp
  graph/pad/rules/Recurrent.cpp
  graph/pad/rules/Reduce.cpp
  graph/pad/rules/Regroup.cpp
  graph/pad/rules/Resample.cpp
  graph/pad/rules/Scan.cpp
  graph/pad/rules/Select.cpp
  graph/pad/rules/Sequence.cpp
  graph/pad/rules/Slice.cpp
  graph/pad/rules/Suppress.cpp
  graph/pad/rules/Window.cpp
  graph/tail/MinimumCut.cpp
  graph/tail/Planner.cpp
  graph/tail/Split.cpp
  graph/tail/Stranded.cpp
  graph/verify/Array.cpp
  graph/verify/Chain.cpp
  graph/verify/Comparable.cpp
  graph/verify/Compare.cpp
  graph/verify/Comparison.cpp
  graph/verify/Coverage.cpp
  graph/verify/Divergence.cpp
  graph/verify/Feeds.cpp
  graph/verify/Generation.cpp
  graph/verify/Generator.cpp
  graph/verify/Hardships.cpp
  graph/verify/Lengths.cpp
  graph/verify/Magnitudes.cpp
  graph/verify/Runtime.cpp
  graph/verify/Verify.cpp)
target_link_libraries(TidyGraphFixits PUBLIC TidyGraphPasses
  INTERFACE $<TARGET_OBJECTS:TidyGraphForms>)
add_dependencies(TidyGraphFixits TidyGraphForms)

add_library(TidySourceFixits STATIC
  source/Arms.cpp
  source/AssertOnDevice.cpp
  source/Choose.cpp
  source/ComputeInPython.cpp
  source/Conditions.cpp
  source/CopyInPlace.cpp
  source/DropEmptyTest.cpp
  source/FixBuilder.cpp
  source/GuardLogging.cpp
  source/Imports.cpp
  source/IndexOnDevice.cpp
  source/KeepAsBuffer.cpp
  source/KeepScalarOnDevice.cpp
  source/Layers.cpp
  source/Lines.cpp
  source/MakeOnDevice.cpp
  source/MaskInPlace.cpp
  source/MaskSlice.cpp
  source/Names.cpp
  source/Options.cpp
  source/PadToFixedLength.cpp
  source/Postponement.cpp
  source/QueueOnDevice.cpp
  source/ReadAtOnce.cpp
  source/ReadOnlyWhenUsed.cpp
  source/Removal.cpp
  source/SelectInJax.cpp
  source/SelectWithWhere.cpp
  source/SliceForList.cpp
  source/Suppress.cpp
  source/TestRateFirst.cpp
  source/TotalOnDevice.cpp
  source/Unblend.cpp
  source/UseDevice.cpp
  source/UseTensorMethod.cpp
  source/move/Calls.cpp
  source/move/Device.cpp
  source/move/Move.cpp
  source/move/Precision.cpp
  source/move/Share.cpp
  source/move/Xla.cpp
  source/proofs/Defer.cpp
  source/proofs/Mask.cpp
  source/proofs/Operands.cpp
  source/proofs/Proof.cpp
  source/proofs/Select.cpp)
set_target_properties(TidySourceFixits PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(TidySourceFixits PUBLIC TidySourcePasses)
