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
  graph/cost/Measure.cpp
  graph/cost/Sparsity.cpp
  graph/cost/Steps.cpp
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
  graph/support/DataFlow.cpp
  graph/support/Lexicon.cpp
  graph/support/NodeSubject.cpp
  graph/support/SupportAnalysis.cpp
  graph/Walker.cpp
  graph/WeightDefects.cpp)
target_link_libraries(TidyGraphPasses PUBLIC TidyAdvice TidyDims TidyOnnxImport)

add_library(TidySourcePasses STATIC
  source/ElementTypes.cpp
  source/Flow.cpp
  source/Operations.cpp
  source/Routine.cpp)
set_target_properties(TidySourcePasses PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(TidySourcePasses PUBLIC TidyFindings)

add_clang_based_library(TidyCxxPasses
  cxx/Arithmetic.cpp
  cxx/Callbacks.cpp
  cxx/Calls.cpp
  cxx/Dataflow.cpp
  cxx/DeviceLiterals.cpp
  cxx/Evaluator.cpp
  cxx/Exposure.cpp
  cxx/Extents.cpp
  cxx/Frame.cpp
  cxx/Frequency.cpp
  cxx/Functions.cpp
  cxx/Heat.cpp
  cxx/Library.cpp
  cxx/LibraryCalls.cpp
  cxx/Loops.cpp
  cxx/Lower.cpp
  cxx/Program.cpp
  cxx/Suspects.cpp
  cxx/Syntax.cpp
  cxx/Tensors.cpp
  cxx/TorchCall.cpp
  cxx/Value.cpp)
target_link_libraries(TidyCxxPasses PUBLIC TidySourcePasses)

add_library(PythonGrammar STATIC "${PYTHON_GRAMMAR}/src/parser.c" "${PYTHON_GRAMMAR}/src/scanner.c")
target_include_directories(PythonGrammar PRIVATE "${PYTHON_GRAMMAR}/src")
target_compile_options(PythonGrammar PRIVATE -w)

add_library(TidyPythonPasses STATIC
  python/Calls.cpp
  python/DeviceLiterals.cpp
  python/Dispatch.cpp
  python/Document.cpp
  python/Encoding.cpp
  python/Exposure.cpp
  python/Expressions.cpp
  python/FrameworkUse.cpp
  python/Frameworks.cpp
  python/Generators.cpp
  python/HostCalls.cpp
  python/Indexing.cpp
  python/Interpreter.cpp
  python/Loops.cpp
  python/Lower.cpp
  python/Magics.cpp
  python/Notebook.cpp
  python/Packages.cpp
  python/Parameters.cpp
  python/Parse.cpp
  python/Program.cpp
  python/Records.cpp
  python/Scopes.cpp
  python/Simplify.cpp
  python/Statements.cpp
  python/Suspects.cpp
  python/Syntax.cpp
  python/TensorCall.cpp
  python/Tensors.cpp
  python/Tokens.cpp
  python/TorchCalls.cpp
  python/Tracing.cpp
  python/Unread.cpp
  python/Value.cpp)
target_link_libraries(TidyPythonPasses PUBLIC TidySourcePasses
  PRIVATE PythonGrammar ${TREE_SITTER_LIBRARY} ${ICONV_SHARED_LIBRARY})
