#include "passes/graph/Walker.h"

#include "passes/graph/Inliner.h"
#include "passes/graph/KnownForms.h"
#include "passes/graph/TypeRules.h"
#include "passes/graph/WorkLimit.h"
#include "passes/graph/operators/Demands.h"
#include "passes/graph/operators/Registry.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tidy {
namespace {

/// Elements that are followed in any tensor; enough for shapes, pads and axes.
constexpr int64_t maxFoldedElements = 64;
/// The same where a size is waiting for the result: in one tensor, and in all of them.
constexpr int64_t maxDeepElements = 1 << 18;
constexpr int64_t maxDeepElementsInAll = 1 << 21;
/// An integer vector up to this size gets a symbol for each unknown element, so that all the sizes
/// that are made from one element are known to be equal, and share a cause.
constexpr int64_t maxSymbolicElements = 16;
/// Most such elements never become sizes, so their number and their arithmetic are capped.
constexpr size_t maxSymbolicElementsInAll = 50'000;
constexpr size_t maxDataExprSize = 12;
constexpr size_t maxRank = 128;

/// Whether float32 may round a formula, or int32 wrap it. A size that data decides and that has no
/// bound yet is either left alone by a rewrite, or given one.
bool mayNotFit(const Scalar &element, DType dtype, const Symbols &symbols) {
  if ((dtype != DType::Float32 && dtype != DType::Int32) || element.symbols().empty())
    return false;
  if (const int64_t largest = element.largestTerm(); largest < INT64_MAX)
    return largest > (dtype == DType::Float32 ? 1 << 24 : INT32_MAX);
  return dtype == DType::Float32 &&
         llvm::all_of(element.symbols(), [&](SymbolId symbol) { return symbols.isInput(symbol); });
}

/// A rule cannot run without ranks, but a size that is read from data is a finding all the same.
void blameSizeInputs(const OperatorRule &rule, Node &node) {
  for (int input : rule.sizeInputs) {
    if (!node.has(input) || !node.in(input).dependence.onData)
      continue;
    for (size_t output = 0; output < node.outputCount(); ++output) {
      Causes &causes = node.out(output).shapeCauses;
      causes.add(node.blame(node.in(input).dependence, input));
      causes.add(node.symbols().shapeCausesOf(node.in(0)));
    }
  }
}

} // namespace

Walker::Walker(const ImportedModel &file, ShapeAnalysis &analysis, Hints &hints)
    : file(file), analysis(analysis), symbols(analysis.symbols), hints(hints),
      missing(invalidFact(nullptr)) {
  for (const InputDimension &dimension : analysis.dimensions)
    if (!dimension.name.empty())
      sizesByName[dimension.name] = dimension.size;
  hasFreeDimensions = llvm::any_of(analysis.dimensions, std::mem_fn(&InputDimension::cause));
}

void Walker::run(std::vector<Fact> inputs) {
  for (auto [argument, fact] : llvm::zip(analysis.graph.getArguments(), inputs)) {
    try {
      settle(fact, nullptr, {});
    } catch (const Conflict &conflict) {
      noteConflict(nullptr, fmt::format("the input `{}`", ir::nameOf(argument)), conflict);
      fact = missing;
    }
  }
  const std::vector<Fact> results = walk(analysis.graph, std::move(inputs));
  // ONNX Runtime forgives a stale shape on an output, but not a wrong element type.
  for (auto [value, result, output] :
       llvm::zip(analysis.graph.getYielded(), results,
                 analysis.graph.getOutputs().getAsRange<ir::DeclarationAttr>())) {
    auto tensor = dyn_cast<ir::TensorType>(output.getDeclared());
    const DType declared = tensor ? dtypeFromCode(tensor.getElementCode()) : DType::Unknown;
    auto node = value.getDefiningOp<ir::NodeOp>();
    if (node && operatorOf(node).isExact && !conflicted.contains(node) &&
        declared != DType::Unknown && result.dtype != DType::Unknown && declared != result.dtype)
      analysis.defects.push_back(
          {node,
           fmt::format("the output `{}` is declared as {}, but {} gives {}", ir::nameOf(value),
                       nameOf(declared), node.getOpType(), nameOf(result.dtype)),
           "correct the declaration, or add a Cast"});
  }
}

std::vector<Fact> Walker::walk(ir::GraphOp graph, std::vector<Fact> arguments) {
  llvm::SaveAndRestore deeper(depth, depth + 1);
  std::unique_ptr<Schedule> &cached = schedules[graph];
  if (!cached) {
    cached = std::make_unique<Schedule>(scheduleOf(graph));
    analysis.facts.reserve(analysis.facts.size() + cached->order.size());
  }
  const Schedule &schedule = *cached;

  for (auto [argument, fact] : llvm::zip(graph.getArguments(), arguments))
    store(argument, std::move(fact));
  steps += 1 + arguments.size();
  for (mlir::Operation *op : schedule.order) {
    if (auto node = dyn_cast<ir::NodeOp>(op))
      visit(node);
    else if (auto constant = dyn_cast<ir::ConstantOp>(op))
      visit(constant);
  }
  std::vector<Fact> results;
  for (mlir::Value value : graph.getYielded())
    results.push_back(analysis.factOf(value) ? *analysis.factOf(value) : missing);
  return results;
}

void Walker::store(mlir::Value value, Fact fact) {
  analysis.hasOpenShapes = analysis.hasOpenShapes || !fact.count();
  if (observed) {
    std::optional<Shape> &shape = observed->try_emplace(value, fact.shape).first->second;
    if (shape != fact.shape || !fact.count())
      shape.reset();
  }
  Fact *&slot = analysis.facts[value.getAsOpaquePointer()];
  if (slot)
    *slot = std::move(fact);
  else
    slot = &analysis.storage.emplace_back(std::move(fact));
}

void Walker::visit(ir::ConstantOp op) {
  if (analysis.factOf(op))
    return;
  try {
    Fact fact = storedFact(op.getValue(), op);
    settle(fact, op, {});
    store(op, std::move(fact));
  } catch (const Conflict &conflict) {
    analysis.defects.push_back(
        {nullptr, fmt::format("the initializer `{}` {}", op.getTensorName(), conflict.message),
         "the file is damaged; export the model again"});
    store(op, missing);
  }
}

void Walker::visit(ir::NodeOp op) {
  ++steps;
  WorkLimit::countNodes();
  llvm::SmallVector<const Fact *, 4> inputs;
  for (mlir::Value operand : op.getInputs()) {
    const Fact *fact = analysis.factOf(operand);
    inputs.push_back(fact || ir::isAbsent(operand) ? fact : &missing);
  }
  llvm::SmallVector<Fact, 1> outputs(op.getNumResults());
  if (!outputs.empty() && !analysis.factOf(op.getResult(0)))
    analysis.nodes.push_back(op); // Before the nodes inside it.
  try {
    infer(op, inputs, outputs);
    for (auto [fact, name] : llvm::zip(outputs, op.getOutputNames()))
      if (!name.empty())
        settle(fact, op, inputs);
  } catch (const Conflict &conflict) {
    noteConflict(op, op.getQualifiedType(), conflict);
    for (Fact &fact : outputs) {
      DType dtype = fact.dtype;
      fact = invalidFact(op);
      fact.dtype = dtype;
    }
  }
  for (auto [result, fact] : llvm::zip(op.getOutputs(), outputs))
    store(result, std::move(fact));
}

const Walker::Operator &Walker::operatorOf(ir::NodeOp op) {
  auto [entry, isNew] =
      operators.try_emplace({op.getOpTypeAttr(), op.getDomainAttr(), op.getOpsetAttr()});
  Operator &found = entry->second;
  if (isNew) {
    // ONNX Runtime takes a domain that is not imported to be at its newest version.
    const int64_t newest = newestOpset(op.getCanonicalDomain());
    found.opset = op.getOpsetAttr().getInt();
    if (found.opset <= 0 || newest == 0)
      found.opset = newest == 0 ? INT64_MAX : std::min(newest, newestRuntimeOpset);
    found.rule = Registry::get().find(op.getQualifiedType());
    found.schema = findSchema(op.getCanonicalDomain(), op.getOpType(), found.opset);
    found.isExact =
        found.schema && found.schema->sinceVersion <= found.opset && found.opset <= newest;
    found.isNewer = newest > 0 && found.opset > newest;
    if (found.rule && !found.isExact)
      found.runtimeSchema = findRuntimeSchema(op.getQualifiedType());
  }
  return found;
}

void Walker::infer(ir::NodeOp op, Operands inputs, llvm::MutableArrayRef<Fact> outputs) {
  const Operator known = operatorOf(op);
  Node node(*this, op, known.opset, inputs, outputs);
  if (auto reason = dyn_cast_if_present<mlir::StringAttr>(op->getDiscardableAttr(invalidCallMark)))
    node.fail("{}", reason.getValue());
  try {
    if (known.rule)
      return applyRule(op, node, inputs, outputs);
  } catch (const Unfamiliar &form) {
    analysis.unfamiliar[op] = form.message;
  } catch (const Conflict &conflict) {
    if (!known.isNewer)
      throw;
    analysis.unfamiliar[op] = fmt::format("a form that opset {} lacks (it {})",
                                          newestOpset(op.getCanonicalDomain()), conflict.message);
  }
  trustDeclarations(op, node);
}

void Walker::applyRule(ir::NodeOp op, Node &node, Operands inputs,
                       llvm::MutableArrayRef<Fact> outputs) {
  const auto [rule, schema, opset, isExact, isNewer, runtimeSchema] = operatorOf(op);
  requireKnownForm(op, schema, isExact, runtimeSchema);

  Dependence dependence{rule->isRandom};
  for (auto [index, input] : llvm::enumerate(inputs))
    if (input && std::cmp_not_equal(index, rule->shapeOnlyInput))
      dependence.add(input->dependence);
  for (const Fact *input : inputs)
    if (input && !dependence.onData)
      dependence.causes.add(symbols.shapeCausesOf(*input));
  for (Fact &output : outputs) {
    output.dependence = dependence;
    if (!schema && node.has(0))
      output.dtype = node.in(0).dtype;
  }

  if (schema && node.inputCount() < schema->minInputs)
    node.fail("has {}, but needs {}", counted(node.inputCount(), "input"), schema->minInputs);
  if (isExact)
    checkAgainstSchema(node, *schema);
  if (schema)
    inferTypesFromSchema(node, *schema);
  if (rule->types)
    rule->types(node);
  for (const Inference &check : rule->forms)
    check(node);
  for (auto [index, input] : llvm::enumerate(inputs)) {
    if (!input || rule->takesAnything)
      continue;
    if (input->kind != Fact::Tensor)
      node.fail("takes a tensor as input {}, not a sequence or a map", index);
    if (!input->shape)
      return blameSizeInputs(*rule, node);
  }
  rule->shapes(node);
  if (rule->demands && !hasNothingToCompute(node))
    rule->demands(node);
}

/// With no rule, the file's declarations are all there is. Numbers in them often date from before
/// the inputs were made dynamic, so they count only in a model with fixed inputs, or beside a name.
void Walker::trustDeclarations(ir::NodeOp op, Node &node) {
  const Cause *cause = node.cause(Cause::NoRule);
  for (auto [index, result] : llvm::enumerate(op.getOutputs())) {
    bool hasName = false;
    Fact &fact = node.out(index) =
        declaredFact(result.getType(), [&](size_t, llvm::StringRef name) {
          hasName = true;
          auto found = sizesByName.find(name);
          return found == sizesByName.end() ? Expr::unknown() : found->second;
        });
    auto isDeclaredFixed = [&](size_t input) { return !node.has(input) || node.in(input).count(); };
    bool isCurrent = hasName || (analysis.dimensions.empty() &&
                                 llvm::all_of(llvm::seq(node.inputCount()), isDeclaredFixed));
    if (fact.shape && !isCurrent)
      llvm::fill(*fact.shape, Expr::unknown());
    if (fact.hasOpenShape())
      fact.shapeCauses.add(cause);
    fact.dependence.causes.add(cause);
    // A few integers may be sizes, which need not follow from the inputs' values. Anything else
    // does.
    if (!isIntegral(fact.dtype) || fact.dtype == DType::Bool ||
        fact.count().value_or(0) > maxSymbolicElements)
      for (size_t input = 0; input < node.inputCount(); ++input)
        fact.dependence.add({node.has(input) && node.in(input).dependence.onData});
  }
  node.runAsDeclared(cause);
}

void Walker::settle(Fact &fact, mlir::Operation *op, Operands inputs) {
  if (fact.shape && fact.shape->size() > maxRank)
    fact.shape.reset();
  if (fact.hasOpenShape() && fact.shapeCauses.empty()) {
    for (const Fact *input : inputs)
      if (input)
        fact.shapeCauses.add(symbols.shapeCausesOf(*input));
    for (const Fact *input : inputs)
      if (input && fact.shapeCauses.empty() && input->values)
        fact.shapeCauses.add(input->dependence.causes);
    if (fact.shapeCauses.empty())
      fact.shapeCauses.add(symbols.causeAt(Cause::Unfolded, op));
  }
  if (fact.present && !fact.present->isValid())
    fact.present = symbols.add(fact.dependence, {0, 1});
  if (fact.items || fact.present == 0)
    return;

  settleSize(fact.length, fact.shapeCauses, op, inputs);
  if (fact.shape) {
    for (Expr &size : *fact.shape)
      settleSize(size, fact.shapeCauses, op, inputs);
    Expr numericPart = 1;
    for (Expr size : *fact.shape)
      numericPart = size.isConstant() ? numericPart * size : numericPart;
    if (!numericPart.isValid())
      throw Conflict{fmt::format("has the shape {}, whose number of elements overflows 64 bits",
                                 textOf(*fact.shape))};
    fact.shapeCauses = {};
  }
  settleValues(fact);
}

void Walker::settleSize(Expr &size, const Causes &causes, mlir::Operation *op, Operands inputs) {
  if (size == Expr::overflow())
    throw Conflict{"has a size that overflows 64 bits"};
  if (size.isConstant() && size.offset < 0)
    throw Conflict{fmt::format("would have an axis of the negative size {}", size.offset)};
  if (size.isConstant())
    return;
  if (!size.isValid())
    size = symbols.add({false, causes}, {0, INT64_MAX});
  blame(size, op, inputs);
  // In a subgraph, that the size is valid says nothing about the runs in which it is not reached.
  if (depth <= 1)
    assumeAtLeast(size, 0);
}

void Walker::blame(Expr size, mlir::Operation *op, Operands inputs) {
  for (SymbolId symbol : size.symbols()) {
    if (symbols.isBlamed(symbol))
      continue;
    auto holdsSymbol = [&](const Fact *input) {
      return input && input->values && llvm::any_of(*input->values, [&](const Scalar &element) {
               return llvm::is_contained(element.symbols(), symbol);
             });
    };
    const auto *source = llvm::find_if(inputs, holdsSymbol);
    symbols.blame(symbol, op,
                  source == inputs.end() ? -1 : static_cast<int>(source - inputs.begin()));
  }
}

void Walker::settleValues(Fact &fact) {
  const bool isInteger = isIntegral(fact.dtype);
  if (!fact.values && !isInteger)
    return;
  const std::optional<int64_t> count = fact.count();
  auto isKnown = std::mem_fn(&Scalar::isKnown);
  if (fact.values && (fact.kind != Fact::Tensor || !fact.shape || count == 0 ||
                      llvm::none_of(*fact.values, isKnown) ||
                      (fact.values->size() != 1 && count != std::ssize(*fact.values))))
    fact.values = nullptr;

  auto isTooInvolved = [&](const Scalar &element) {
    return (element.size() > maxDataExprSize && symbols.dependenceOf(element.symbols()).onData) ||
           (analysis.rigour == Rigour::Exact && mayNotFit(element, fact.dtype, symbols));
  };
  if (fact.values && llvm::any_of(*fact.values, isTooInvolved)) {
    std::vector<Scalar> elements = *fact.values;
    std::ranges::replace_if(elements, isTooInvolved, Scalar());
    fact.setValues(std::move(elements));
    return settleValues(fact);
  }

  auto mayName = [&](size_t more) {
    namedElements += more;
    return namedElements <= maxSymbolicElementsInAll;
  };
  const bool isWhole = fact.values && llvm::all_of(*fact.values, isKnown);
  if (isWhole || count == 0) {
    fact.dependence = {};
    for (const Scalar &element : isWhole ? llvm::ArrayRef(*fact.values) : llvm::ArrayRef<Scalar>())
      fact.dependence.add(symbols.dependenceOf(element.symbols()));
    if (!count)
      fact.dependence.add({false, symbols.shapeCausesOf(fact)});
    if (fact.dependence.onData && !mayName(fact.values->size()))
      fact.values = nullptr;
  } else if (isInteger && count && *count <= maxSymbolicElements &&
             (fact.shape->size() <= 1 || count == 1) && mayName(*count)) {
    std::vector<Scalar> elements = fact.values ? *fact.values : std::vector<Scalar>(*count);
    for (Scalar &element : elements)
      if (!element.isKnown())
        element =
            symbols.add(fact.dependence, fact.dtype == DType::Bool ? Interval{0, 1} : Interval{});
    fact.setValues(std::move(elements));
  }
}

Fact Walker::storedFact(ir::TensorAttr tensor, mlir::Operation *owner) {
  llvm::ArrayRef<int64_t> dims = tensor.getDims().asArrayRef();
  Fact fact{Fact::Tensor, dtypeFromCode(tensor.getElementCode()), Shape(dims.begin(), dims.end())};
  std::optional<int64_t> count = fact.count();
  if (!count || *count <= 0 || llvm::any_of(dims, [](int64_t dim) { return dim < 0; }) ||
      !mayFold(owner, *count))
    return fact;

  llvm::Expected<TensorValues> stored = file.read(tensor);
  if (!stored) {
    analysis.unreadable[owner] = llvm::toString(stored.takeError());
    return fact;
  }
  std::vector<Scalar> elements;
  elements.reserve(*count);
  if (const auto *integers = std::get_if<std::vector<int64_t>>(&*stored))
    llvm::transform(*integers, std::back_inserter(elements),
                    [](int64_t value) { return Expr(value); });
  else
    llvm::transform(std::get<std::vector<double>>(*stored), std::back_inserter(elements),
                    Scalar::ofReal);
  fact.setValues(std::move(elements));
  return fact;
}

bool Walker::mayFold(mlir::Operation *op, int64_t count) {
  if (count <= maxFoldedElements)
    return true;
  // Indices have a budget of their own, so that checking them never leaves a size unknown.
  const bool isForSize = hints.foldsDeeply.contains(op);
  int64_t &spent = isForSize ? deepElements : indexElements;
  if (count > maxDeepElements || spent + count > maxDeepElementsInAll ||
      !(isForSize || hints.foldsIndices.contains(op)))
    return false;
  spent += count;
  return true;
}

void Walker::noteMatch(Expr a, Expr b, mlir::Operation *op) {
  if (depth > 1 && a != 1 && b != 1)
    analysis.unprovenMatches[op] = {a, b};
}

void Walker::noteDemand(llvm::ArrayRef<std::pair<Expr, Expr>> pairs, mlir::Operation *op) {
  constexpr size_t maxSolvedSize = 24;
  noteCondition(llvm::map_to_vector<3>(pairs,
                                       [](const auto &pair) {
                                         return SizeComparison{pair.first, SizeComparison::Equal,
                                                               pair.second};
                                       }),
                op);
  if (tentativeConflict || llvm::any_of(pairs, [&](const auto &pair) {
        return pair.first == pair.second || !symbols.isExpressible(pair.first) ||
               !symbols.isExpressible(pair.second) ||
               pair.first.size() + pair.second.size() > maxSolvedSize;
      }))
    return;
  SizeDemand demand{{}, cast<ir::NodeOp>(op)};
  for (auto [a, b] : pairs)
    if (const Expr difference = a - b; !difference.isConstant())
      demand.alternatives.push_back(difference);
  demands.push_back(std::move(demand));
}

void Walker::noteCondition(llvm::ArrayRef<SizeComparison> alternatives, mlir::Operation *op) {
  constexpr size_t maxTriedSize = 400;
  if (!hasFreeDimensions || analysis.rigour == Rigour::Exact || (tentativeConflict && !branch))
    return;
  SizeCondition condition = branch.value_or(SizeCondition());
  condition.node = cast<ir::NodeOp>(op);
  for (const SizeComparison &each : alternatives) {
    const auto &[left, kind, right] = each;
    if (left == right || !symbols.isExpressible(left) || !symbols.isExpressible(right) ||
        left.size() + right.size() > maxTriedSize)
      return;
    if (!left.isConstant() || !right.isConstant())
      condition.alternatives.push_back(each);
    else if (kind == SizeComparison::AtMost && left.offset < right.offset)
      return;
  }
  if (!condition.alternatives.empty())
    conditions.push_back(std::move(condition));
}

void Walker::noteConflict(ir::NodeOp op, llvm::StringRef subject, const Conflict &conflict) {
  std::string message = fmt::format("{} {}", subject, conflict.message);
  if (tentativeConflict) {
    if (tentativeConflict->empty())
      *tentativeConflict = std::move(message);
  } else if (!op || conflicted.insert(op).second) {
    analysis.defects.push_back(
        {op, std::move(message),
         conflict.remedy.empty()
             ? "export the model again, or repair the edit that changed this part of it"
             : conflict.remedy,
         conflict.involvesShapes});
  }
}

Fact Walker::invalidFact(mlir::Operation *op) {
  Fact fact;
  fact.shapeCauses.add(symbols.causeAt(Cause::Invalid, op));
  fact.dependence.causes = fact.shapeCauses;
  return fact;
}

} // namespace tidy
