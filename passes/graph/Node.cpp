// Implements the operator rules' view of a node on top of the IR and the walk.

#include "onnx_import/Schema.h"
#include "passes/graph/Extremes.h"
#include "passes/graph/LoadTime.h"
#include "passes/graph/Walker.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tidy {
namespace {

/// Repeat visits to nodes in loop bodies, over the whole model.
constexpr size_t maxRepeatedSteps = 300'000;
/// The longest list of sizes: the parts of a Split.
constexpr int64_t maxListLength = 4096;

mlir::Attribute valueOf(mlir::Operation *op, llvm::StringRef name) {
  ir::NodeAttr attribute = cast<ir::NodeOp>(op).findAttr(name);
  return attribute ? attribute.getValue() : nullptr;
}

/// Null if the attribute is not there, or is there with its default left out by the encoder.
template <typename Attr>
Attr attributeOf(const Node &node, mlir::Operation *op, llvm::StringRef name) {
  mlir::Attribute value = valueOf(op, name);
  if (!value)
    return {};
  if (!isa<Attr>(value))
    node.fail("has the wrong kind of value in the attribute `{}`", name);
  return cast<Attr>(value);
}

ir::GraphOp subgraphOf(const Node &node, mlir::Operation *op, llvm::StringRef name) {
  ir::GraphOp graph = cast<ir::NodeOp>(op).findSubgraph(name);
  if (!graph)
    node.fail("lacks the subgraph `{}`", name);
  return graph;
}

Fact declaredNumbers(mlir::Type type) {
  return declaredFact(type, [](size_t, llvm::StringRef) { return Expr::unknown(); });
}

} // namespace

std::string textOf(llvm::ArrayRef<Expr> shape) {
  return "[" + llvm::join(llvm::map_range(shape, std::mem_fn(&Expr::str)), ", ") + "]";
}

Node::Node(Walker &walker, mlir::Operation *op, int64_t opset, llvm::ArrayRef<const Fact *> inputs,
           llvm::MutableArrayRef<Fact> outputs)
    : walker(walker), op(op), version(opset), inputs(inputs), outputs(outputs) {}

const Fact &Node::in(size_t input) const {
  if (!has(input))
    fail("lacks input {}", input);
  return *inputs[input];
}

std::string Node::nameOfInput(size_t input) const {
  const Schema *schema = walker.operatorOf(cast<ir::NodeOp>(op)).schema;
  return schema && input < schema->inputs.size() && schema->maxInputs == schema->inputs.size()
             ? fmt::format("`{}`", schema->inputs[input].name)
             : fmt::format("input {}", input);
}

const Shape &Node::shape(size_t input) const {
  if (!in(input).shape)
    fail("needs a tensor as input {}", input);
  return *in(input).shape;
}

const Shape &Node::shapeOfRank(size_t input, size_t rank) const {
  if (shape(input).size() != rank)
    fail("needs rank {} for input {}, which is {}", rank, input, textOf(shape(input)));
  return shape(input);
}

const Shape &Node::shapeOfAtLeast(size_t input, size_t rank) const {
  if (shape(input).size() < rank)
    fail("needs rank {} or more for input {}, which is {}", rank, input, textOf(shape(input)));
  return shape(input);
}

Expr Node::dim(size_t input, int64_t axis) const {
  return shape(input)[axisIn(axis, shape(input).size())];
}

bool Node::isInferredOnLoad(size_t input) const {
  return has(input) && isShapeKnownOnLoad(walker.analysis, op->getOperand(input));
}

size_t Node::axisIn(int64_t axis, size_t rank) const {
  const auto signedRank = static_cast<int64_t>(rank);
  if (axis < -signedRank || axis >= signedRank)
    fail("uses axis {} of a tensor of rank {}", axis, rank);
  return axis < 0 ? axis + signedRank : axis;
}

Integers Node::axesIn(llvm::ArrayRef<int64_t> axes, size_t rank) const {
  Integers result;
  std::vector<bool> isNamed(rank);
  for (int64_t axis : axes) {
    result.push_back(static_cast<int64_t>(axisIn(axis, rank)));
    if (isNamed[result.back()])
      fail("names axis {} twice", axis);
    isNamed[result.back()] = true;
  }
  return result;
}

llvm::ArrayRef<int64_t> Node::weightsOfReader() const {
  for (mlir::Operation *reader : op->getUsers())
    if (reader->getNumOperands() > 1 && reader->getOperand(0).getDefiningOp() == op)
      if (auto weights = reader->getOperand(1).getDefiningOp<ir::ConstantOp>())
        return weights.getValue().getDims().asArrayRef();
  return {};
}

bool Node::hasAttr(llvm::StringRef name) const {
  return cast<ir::NodeOp>(op).findAttr(name) != nullptr;
}

int64_t Node::intAttr(llvm::StringRef name, int64_t fallback) const {
  auto value = attributeOf<mlir::IntegerAttr>(*this, op, name);
  return value ? value.getInt() : hasAttr(name) ? 0 : fallback;
}

int64_t Node::intAttr(llvm::StringRef name) const {
  if (!hasAttr(name))
    fail("lacks the attribute `{}`", name);
  return intAttr(name, 0);
}

int64_t Node::positiveAttr(llvm::StringRef name) const {
  if (intAttr(name) < 1)
    fail("needs a positive `{}`, not {}", name, intAttr(name));
  return intAttr(name);
}

std::optional<llvm::ArrayRef<int64_t>> Node::intsAttr(llvm::StringRef name) const {
  if (auto value = attributeOf<mlir::DenseI64ArrayAttr>(*this, op, name))
    return value.asArrayRef();
  if (hasAttr(name))
    fail("has the wrong kind of value in the attribute `{}`", name);
  return std::nullopt;
}

std::vector<double> Node::floatsAttr(llvm::StringRef name) const {
  if (auto single = dyn_cast_if_present<mlir::FloatAttr>(valueOf(op, name)))
    return {single.getValueAsDouble()};
  if (auto list = dyn_cast_if_present<mlir::DenseF32ArrayAttr>(valueOf(op, name)))
    return {list.asArrayRef().begin(), list.asArrayRef().end()};
  return {};
}

llvm::StringRef Node::textAttr(llvm::StringRef name, llvm::StringRef fallback) const {
  auto value = attributeOf<mlir::StringAttr>(*this, op, name);
  return value ? value.getValue() : fallback;
}

llvm::SmallVector<llvm::StringRef> Node::textsAttr(llvm::StringRef name) const {
  if (auto single = dyn_cast_if_present<mlir::StringAttr>(valueOf(op, name)))
    return {single.getValue()};
  llvm::SmallVector<llvm::StringRef> texts;
  if (auto list = dyn_cast_if_present<mlir::ArrayAttr>(valueOf(op, name)))
    for (mlir::Attribute element : list)
      if (auto text = dyn_cast<mlir::StringAttr>(element))
        texts.push_back(text.getValue());
  return texts;
}

int64_t Node::lengthOfAttr(llvm::StringRef name) const {
  if (auto numbers = dyn_cast_if_present<mlir::DenseArrayAttr>(valueOf(op, name)))
    return numbers.size();
  auto texts = dyn_cast_if_present<mlir::ArrayAttr>(valueOf(op, name));
  return texts ? static_cast<int64_t>(texts.size()) : 0;
}

std::optional<Fact> Node::factAttr(llvm::StringRef name) const {
  if (auto type = dyn_cast_if_present<mlir::TypeAttr>(valueOf(op, name)))
    return declaredNumbers(type.getValue());
  if (auto tensor = attributeOf<ir::TensorAttr>(*this, op, name))
    return walker.storedFact(tensor, op);
  return std::nullopt;
}

std::optional<Shape> Node::sizes(size_t input) {
  const Fact &fact = in(input);
  std::optional<int64_t> count = fact.count();
  if (!count || *count > maxListLength)
    return std::nullopt;
  Shape result;
  for (int64_t index = 0; index < *count; ++index) {
    Scalar element =
        fact.values && fact.values->size() > 1 ? (*fact.values)[index] : fact.uniform();
    result.push_back(element.integer().isValid() ? element.integer()
                                                 : symbols().add(fact.dependence, {}));
    if (!element.integer().isValid())
      symbols().blame(*result.back().symbol(), op, static_cast<int>(input));
  }
  return result;
}

Expr Node::size(size_t input) {
  Expr value = in(input).uniform().integer();
  return value.isValid() ? value : sizeFromValues(input);
}

std::optional<Integers> Node::integers(size_t input) const {
  const Fact &fact = in(input);
  std::optional<int64_t> count = fact.count();
  if (count == 0)
    return Integers();
  if (!count || !fact.values || (fact.values->size() == 1 && *count > maxListLength))
    return std::nullopt;
  Shape elements;
  for (const Scalar &element : *fact.values)
    elements.push_back(element.integer());
  elements.resize(*count, Expr(elements.front()));
  return constantsOf(elements);
}

std::optional<Shape> Node::sizesOrAttr(size_t input, llvm::StringRef name) {
  if (has(input))
    return sizes(input);
  llvm::ArrayRef<int64_t> values = intsAttr(name).value_or(llvm::ArrayRef<int64_t>());
  return Shape(values.begin(), values.end());
}

std::optional<Integers> Node::integersOrAttr(size_t input, llvm::StringRef name) const {
  return has(input) ? integers(input)
                    : Integers(intsAttr(name).value_or(llvm::ArrayRef<int64_t>()));
}

std::optional<Interval> Node::extremes(size_t input, std::optional<int64_t> column) {
  const Fact &fact = in(input);
  const mlir::Value value = op->getOperand(input);
  const std::optional<Interval> found =
      findExtremes(walker.file, walker.analysis, value, column, walker.indexElements);
  if (!found && !fact.values && fact.dependence.isConstant() && value.getDefiningOp())
    walker.uncheckedIndices.insert(value.getDefiningOp());
  return found;
}

bool Node::mayEqual(Expr a, Expr b) {
  if (a == b)
    return true;
  // Only numbers prove a conflict: exporters give one name to sizes that differ at run time.
  if (a.isConstant() && b.isConstant())
    return false;
  walker.noteMatch(a, b, op);
  walker.noteDemand({{a, b}}, op);
  return true;
}

bool Node::mayStretch(Expr size, Expr to) {
  if (size == to || size == 1)
    return true;
  if (size.isConstant() && to.isConstant())
    return false;
  walker.noteMatch(size, to, op);
  walker.noteDemand({{size, to}, {size, 1}}, op);
  return true;
}

Expr Node::same(Expr a, Expr b, llvm::StringRef what) {
  if (a == b)
    return a;
  if (!mayEqual(a, b))
    fail("has both {} and {} for {}", a.offset, b.offset, what);
  auto clarity = [&](Expr size) {
    return size.isConstant() + symbols().isExpressible(size) + size.isValid();
  };
  return clarity(b) > clarity(a) ? b : a;
}

Shape Node::broadcast(llvm::ArrayRef<Expr> a, llvm::ArrayRef<Expr> b) {
  Shape result(a.size() >= b.size() ? a : b);
  for (auto [size, x, y] : llvm::zip(llvm::reverse(result), llvm::reverse(a), llvm::reverse(b))) {
    if (x == y)
      continue;
    if (x.isConstant() && y.isConstant() && x != 1 && y != 1)
      fail("cannot broadcast {} with {}", textOf(a), textOf(b));
    walker.noteMatch(x, y, op);
    walker.noteDemand({{x, y}, {x, 1}, {y, 1}}, op);
    size = broadcastSize(x, y);
  }
  return result;
}

void Node::wantEqual(Expr a, Expr b) {
  walker.noteCondition(SizeComparison{a, SizeComparison::Equal, b}, op);
}

void Node::wantAtMost(Expr a, Expr b) {
  walker.noteCondition(SizeComparison{a, SizeComparison::AtMost, b}, op);
}

void Node::wantBelow(size_t input, Expr end, std::optional<int64_t> column) {
  if (!has(input) || mayAssumeNothing() || !walker.hasFreeDimensions ||
      (end.isConstant() && in(input).dependence.isConstant()))
    return;
  wantAtMost(findHighest(walker.file, walker.analysis, op->getOperand(input), column) + 1, end);
}

void Node::mayBeEmpty(Expr size) {
  if (size.symbol() && symbols().isInput(*size.symbol()))
    walker.hints.mayBeEmpty.insert(size.str());
}

bool Node::mayAssumeNothing() const { return walker.analysis.rigour == Rigour::Exact; }

Expr Node::sizeFromValues(size_t input, std::optional<Expr> bound) {
  Expr size = symbols().add(in(input).dependence, {0, INT64_MAX}, bound);
  symbols().blame(*size.symbol(), op, static_cast<int>(input));
  return size;
}

void Node::rankFromValues(size_t input) {
  // Where the number of values is open, that is what leaves the rank open.
  Causes causes = symbols().shapeCausesOf(in(input));
  if (causes.empty())
    causes = blame(in(input).dependence, static_cast<int>(input));
  for (Fact &output : outputs) {
    output.shape.reset();
    output.shapeCauses = causes;
  }
}

Expr Node::sizeLike(Expr other, std::optional<Expr> bound) {
  walker.blame(other, op, inputs);
  return symbols().add(symbols().dependenceOf(other.symbols()), {0, INT64_MAX}, bound);
}

bool Node::mayFold(int64_t count) { return walker.mayFold(op, count); }

bool Node::mayKeepItems(size_t count) {
  constexpr size_t maxItemsInAll = 200'000;
  return (walker.keptItems += count) <= maxItemsInAll;
}

void Node::fold(llvm::function_ref<Scalar(llvm::ArrayRef<int64_t>)> elementAt, size_t output) {
  Fact &result = out(output);
  if (llvm::none_of(inputs, [](const Fact *input) { return input && input->values; }) ||
      !(isIntegral(result.dtype) || isReal(result.dtype)))
    return;
  std::optional<int64_t> count = result.count();
  if (!count || llvm::any_of(*result.shape, [](Expr size) { return size.offset < 1; }) ||
      !mayFold(*count))
    return;
  std::vector<Scalar> elements;
  elements.reserve(*count);
  forEachIndex(*constantsOf(*result.shape),
               [&](llvm::ArrayRef<int64_t> index) { elements.push_back(elementAt(index)); });
  result.setValues(std::move(elements));
}

Symbols &Node::symbols() { return walker.symbols; }

const Cause *Node::cause(Cause::Kind kind) { return symbols().causeAt(kind, op); }

Causes Node::blame(const Dependence &dependence, int operand) {
  return symbols().blame(dependence, op, operand);
}

void Node::steer(Steering steering) { walker.analysis.steering[op] = std::move(steering); }

void Node::settle(Fact &fact) { walker.settle(fact, op, inputs); }

std::vector<Fact> Node::run(llvm::StringRef subgraph, std::vector<Fact> arguments) {
  ir::GraphOp graph = subgraphOf(*this, op, subgraph);
  if (graph.getArguments().size() != arguments.size())
    fail("passes {} to `{}`, which takes {}", counted(arguments.size(), "value"), subgraph,
         graph.getArguments().size());
  {
    llvm::SaveAndRestore inside(walker.depth, walker.depth + 1);
    for (Fact &argument : arguments)
      settle(argument);
  }
  return walker.walk(graph, std::move(arguments));
}

llvm::Expected<std::vector<Fact>> Node::tryBranch(Expr condition, bool isThen) {
  SizeCondition inside = walker.branch.value_or(SizeCondition());
  const SizeComparison isSkipped = isThen ? SizeComparison{condition, SizeComparison::Equal, 0}
                                          : SizeComparison{1, SizeComparison::AtMost, condition};
  if (symbols().isExpressible(condition))
    inside.alternatives.push_back(isSkipped);
  else if (inside.side == SizeCondition::Always)
    inside.side = isThen ? SizeCondition::Then : SizeCondition::Else;

  const size_t conditionsBefore = walker.conditions.size();
  std::string conflict;
  {
    const llvm::SaveAndRestore tentative(walker.tentativeConflict, &conflict);
    const llvm::SaveAndRestore branch(walker.branch, std::optional(std::move(inside)));
    std::vector<Fact> results = run(isThen ? "then_branch" : "else_branch", {});
    if (conflict.empty())
      return results;
  }
  walker.conditions.resize(conditionsBefore);
  walker.noteCondition(isSkipped, op);
  return makeError("{}", conflict);
}

void Node::runAsDeclared(const Cause *cause) {
  // Declared shapes may be stale, so a conflict that follows from them proves nothing.
  std::string ignored;
  llvm::SaveAndRestore tentative(walker.tentativeConflict, &ignored);
  for (unsigned region = 0; region < op->getNumRegions(); ++region) {
    ir::GraphOp graph = cast<ir::NodeOp>(op).getSubgraph(region);
    std::vector<Fact> arguments;
    for (mlir::BlockArgument argument : graph.getArguments()) {
      Fact &fact = arguments.emplace_back(declaredNumbers(argument.getType()));
      fact.shapeCauses.add(cause);
      fact.dependence.onData = true;
      settle(fact);
    }
    walker.walk(graph, std::move(arguments));
  }
}

Fact Node::declaredOutput(llvm::StringRef subgraph, size_t output) const {
  mlir::ArrayAttr declared = subgraphOf(*this, op, subgraph).getOutputs();
  return output < declared.size()
             ? declaredNumbers(cast<ir::DeclarationAttr>(declared[output]).getDeclared())
             : Fact();
}

std::optional<size_t> Node::declaredInputRank(llvm::StringRef subgraph, size_t input) const {
  auto arguments = subgraphOf(*this, op, subgraph).getArguments();
  Fact fact = input < arguments.size() ? declaredNumbers(arguments[input].getType()) : Fact();
  return fact.shape ? std::optional(fact.shape->size()) : std::nullopt;
}

bool Node::refineByTrips(llvm::function_ref<bool()> followTrips,
                         llvm::function_ref<void()> generalise) {
  Walker::Observations observed;
  Walker::Observations *outer = std::exchange(walker.observed, &observed);
  auto restore = llvm::make_scope_exit([&] { walker.observed = outer; });
  const bool isComplete = followTrips();
  walker.observed = nullptr;
  generalise();
  walker.observed = outer;
  for (const auto &[value, shape] : observed) {
    Fact fact = *walker.analysis.factOf(value);
    if (isComplete && shape && fact.kind == Fact::Tensor && fact.shape != shape) {
      fact.shape = shape;
      fact.shapeCauses = {};
      fact.values = nullptr;
    }
    walker.store(value, std::move(fact));
  }
  return isComplete;
}

size_t Node::steps() const { return walker.steps; }

bool Node::isOverBudget() const {
  return walker.steps > walker.analysis.nodes.size() + maxRepeatedSteps;
}

} // namespace tidy
