add_library(TidyDims STATIC
  graph/dims/Bounds.cpp
  graph/dims/Evaluate.cpp
  graph/dims/Polynomial.cpp
  graph/dims/Simplify.cpp
  graph/dims/Syntax.cpp)
target_link_libraries(TidyDims PUBLIC TidySupport)

add_library(TidyGraphPasses STATIC
  graph/facts/Cause.cpp
  graph/facts/Fact.cpp
  graph/facts/Scalar.cpp
  graph/facts/Symbols.cpp
  graph/operators/Attention.cpp
  graph/operators/Branch.cpp
  graph/operators/Contract.cpp
  graph/operators/Decoding.cpp
  graph/operators/Demands.cpp
  graph/operators/Elementwise.cpp
  graph/operators/Forms.cpp
  graph/operators/Generate.cpp
  graph/operators/Index.cpp
  graph/operators/Loop.cpp
  graph/operators/Normalize.cpp
  graph/operators/Operands.cpp
  graph/operators/Packed.cpp
  graph/operators/Recurrent.cpp
  graph/operators/Reduce.cpp
  graph/operators/Registry.cpp
  graph/operators/Regroup.cpp
  graph/operators/Resample.cpp
  graph/operators/RuntimeSchemas.cpp
  graph/operators/Select.cpp
  graph/operators/Sequence.cpp
  graph/operators/Signature.cpp
  graph/operators/SparseAttention.cpp
  graph/operators/Tabular.cpp
  graph/operators/Window.cpp
  graph/operators/Words.cpp
  graph/operators/CostModel.cpp
  graph/aten/Operators.cpp
  graph/aten/Products.cpp
  graph/aten/RecordedWalk.cpp
  graph/cost/Measure.cpp
  graph/cost/Sparsity.cpp
  graph/cost/Steps.cpp
  graph/sizes/Batches.cpp
  graph/sizes/Suggest.cpp
  graph/sizes/Ties.cpp
  graph/BakedSizes.cpp
  graph/Cost.cpp
  graph/Describe.cpp
  graph/Extension.cpp
  graph/Extremes.cpp
  graph/Inliner.cpp
  graph/Inputs.cpp
  graph/KnownForms.cpp
  graph/LoadTime.cpp
  graph/Node.cpp
  graph/Pins.cpp
  graph/Provenance.cpp
  graph/ShapeAnalysis.cpp
  graph/Structure.cpp
  graph/TripBounds.cpp
  graph/TypeRules.cpp
  graph/ValueRanges.cpp
  graph/support/AtenSupport.cpp
  graph/support/DataFlow.cpp
  graph/support/Lexicon.cpp
  graph/support/NodeSubject.cpp
  graph/support/SupportAnalysis.cpp
  graph/Walker.cpp
  graph/WeightDefects.cpp)
target_link_libraries(TidyGraphPasses PUBLIC TidyAdvice TidyDims TidyOnnxImport)

add_library(TidySourceIr STATIC
  source/ir/Comments.cpp
  source/ir/Node.cpp
  source/ir/Storage.cpp
  source/ir/Unit.cpp
  source/library/Dynamo.cpp
  source/library/Frameworks.cpp
  source/library/Libraries.cpp
  source/library/Words.cpp
  source/link/Company.cpp
  source/link/Habits.cpp
  source/link/Interface.cpp
  source/link/Program.cpp)
target_link_libraries(TidySourceIr PUBLIC TidyFindings)

add_clang_based_library(TidyCxxFrontEnd
  source/cxx/Callbacks.cpp
  source/cxx/Calls.cpp
  source/cxx/Declarations.cpp
  source/cxx/Exposure.cpp
  source/cxx/Expressions.cpp
  source/cxx/Functions.cpp
  source/cxx/Library.cpp
  source/cxx/Statements.cpp
  source/cxx/Syntax.cpp
  source/cxx/TorchCall.cpp)
target_link_libraries(TidyCxxFrontEnd PUBLIC TidySourceIr)

add_library(TidyPythonFrontEnd STATIC
  source/python/Document.cpp
  source/python/Encoding.cpp
  source/python/Expressions.cpp
  source/python/Frameworks.cpp
  source/python/Lower.cpp
  source/python/Magics.cpp
  source/python/Names.cpp
  source/python/Notebook.cpp
  source/python/Statements.cpp
  source/python/Tokens.cpp)
target_link_libraries(TidyPythonFrontEnd PUBLIC TidySourceIr PRIVATE ${ICONV_SHARED_LIBRARY})

add_library(TidySourcePasses STATIC
  source/certain/ElementTypes.cpp
  source/certain/Flow.cpp
  source/certain/Lower.cpp
  source/certain/Operations.cpp
  source/certain/Routine.cpp
  source/solve/Analysis.cpp
  source/solve/Arrays.cpp
  source/solve/Branches.cpp
  source/solve/Breaks.cpp
  source/solve/Calls.cpp
  source/solve/Classes.cpp
  source/solve/CudaTests.cpp
  source/solve/DeviceValues.cpp
  source/solve/Devices.cpp
  source/solve/Enclosures.cpp
  source/solve/Expressions.cpp
  source/solve/HostState.cpp
  source/solve/Indexing.cpp
  source/solve/Libraries.cpp
  source/solve/Loops.cpp
  source/solve/Methods.cpp
  source/solve/Names.cpp
  source/solve/Parameters.cpp
  source/solve/Record.cpp
  source/solve/Regions.cpp
  source/solve/Roots.cpp
  source/solve/Solver.cpp
  source/solve/Spread.cpp
  source/solve/Statements.cpp
  source/solve/Suspects.cpp
  source/solve/Tensors.cpp
  source/solve/TorchCalls.cpp
  source/solve/Tracing.cpp
  source/solve/Uploads.cpp
  source/solve/Value.cpp)
target_link_libraries(TidySourcePasses PUBLIC TidySourceIr)

set_target_properties(TidySourceIr TidyPythonFrontEnd TidySourcePasses PROPERTIES POSITION_INDEPENDENT_CODE ON)
