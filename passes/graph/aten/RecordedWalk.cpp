#include "passes/graph/aten/RecordedWalk.h"

#include "passes/graph/aten/Operators.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tidy {
namespace {

bool isMask(const Fact &fact) { return fact.dtype == DType::Bool || fact.dtype == DType::UInt8; }

Expr sizeOfAxis(const Fact &fact, size_t axis) {
  return fact.shape && axis < fact.shape->size() ? (*fact.shape)[axis] : Expr::unknown();
}

} // namespace

class RecordedWalk {
public:
  explicit RecordedWalk(ShapeAnalysis &analysis)
      : analysis(analysis), symbols(analysis.symbols), recorded(analysis.graph) {
    for (const InputDimension &dimension : analysis.dimensions)
      sizes[dimension.name] = dimension.size;
  }

  void run(std::vector<Fact> inputs) {
    for (auto [argument, fact] : llvm::zip(analysis.graph.getArguments(), inputs)) {
      if (auto number = dyn_cast<ir::NumberType>(argument.getType()))
        bindNumberInput(number.getFormula(), fact);
      store(argument, std::move(fact));
    }
    walk(analysis.graph);

    // The exporter's guards are Python, and are not read. They hold at the example's sizes.
    for (const InputDimension &dimension : analysis.dimensions) {
      const ir::RecordedSymbol symbol =
          recorded.find(dimension.name).value_or(ir::RecordedSymbol());
      analysis.suggestedSizes.push_back(
          {dimension.isBatch() ? SuggestedSize::Batch : SuggestedSize::Length,
           std::to_string(symbol.example > 0 ? symbol.example
                                             : std::clamp<int64_t>(2, symbol.low, symbol.high))});
    }
  }

private:
  const Fact &factOf(mlir::Value value) const { return *analysis.factOf(value); }

  /// As with a tensor of one element, its value becomes a cause only where it becomes a size.
  void bindNumberInput(llvm::StringRef formula, Fact &fact) {
    const std::optional<ir::RecordedSymbol> symbol = recorded.find(formula);
    if (!symbol)
      return;
    if (!sizes.contains(formula))
      sizes[formula] =
          fact.values ? fact.uniform().integer() : symbols.add({true}, {symbol->low, symbol->high});
    setNumber(fact, sizes[formula]);
  }

  void setNumber(Fact &fact, Expr value) const {
    fact.dependence = symbols.dependenceOf(value.symbols());
    if (isIntegral(fact.dtype))
      fact.setValues({value});
  }

  void walk(ir::GraphOp graph) {
    for (mlir::Operation &op : *graph.getBody()) {
      if (auto node = dyn_cast<ir::NodeOp>(op))
        visit(node);
      else if (auto stored = dyn_cast<ir::ConstantOp>(op))
        store(stored, factFromType(stored.getType(), nullptr));
    }
  }

  void visit(ir::NodeOp node) {
    if (node.getOpType() == "_assert_scalar" && node.getNumOperands() == 1)
      checkAssertion(node);
    if (node.getNumResults() == 0 && isBookkeeping(node))
      return;
    analysis.nodes.push_back(node);
    const OperatorRule *rule = findAtenRule(node);
    Dependence dependence{rule && rule->isRandom};
    for (auto [index, operand] : llvm::enumerate(node.getInputs())) {
      if (!rule || std::cmp_not_equal(index, rule->shapeOnlyInput))
        dependence.add(factOf(operand).dependence);
      dependence.add({false, symbols.shapeCausesOf(factOf(operand))});
    }
    if (node->getNumRegions() > 0) {
      ir::isBranch(node) ? visitBranch(node) : visitLoop(node);
      dependence = {true};
    }

    for (mlir::Value result : node.getOutputs()) {
      Fact fact = factFromType(result.getType(), node);
      if (!isa<ir::NumberType>(result.getType())) {
        fact.dependence = dependence;
        fact.dependence.add({false, symbols.shapeCausesOf(fact)});
        fact.dependence.add({fact.dependence.followsData()});
      }
      store(result, std::move(fact));
    }
    followWrites(node, dependence);
  }

  void checkAssertion(ir::NodeOp node) {
    if (!mayBeSkipped && factOf(node.getOperand(0)).uniform().integer() == 0) {
      const ir::NodeAttr text = node.findAttr("assert_msg");
      const auto message = text ? dyn_cast<mlir::StringAttr>(text.getValue()) : nullptr;
      analysis.defects.push_back(
          {node, fmt::format("an assertion fails: {}", message ? message.getValue() : ""),
           "export the model again for these sizes", true});
    }
  }

  /// A write makes data of the whole tensor, under each of its names.
  void followWrites(ir::NodeOp node, const Dependence &written) {
    if (aliasesOperand(node)) {
      const mlir::Value base = bases.lookup_or(node.getOperand(0), node.getOperand(0));
      for (mlir::Value result : node.getOutputs()) {
        bases[result] = base;
        views[base].push_back(result);
      }
    }
    if (!hasEffect(node))
      return;
    const mlir::Value base = bases.lookup_or(node.getOperand(0), node.getOperand(0));
    // A stored tensor that is written keeps state from one call to the next.
    if (!written.followsData() && !base.getDefiningOp<ir::ConstantOp>())
      return;
    views[base].push_back(base);
    for (mlir::Value view : std::exchange(views[base], {}))
      analysis.facts[view.getAsOpaquePointer()]->dependence = {true};
  }

  void visitBranch(ir::NodeOp node) {
    const Fact &predicate = factOf(node.getOperand(0));
    const Expr condition = predicate.uniform().integer();
    const bool isTensor = !isa<ir::NumberType>(node.getOperand(0).getType());
    if (!condition.isConstant())
      analysis.steering[node] = {Steering::Condition,
                                 isTensor ? Dependence{true} : predicate.dependence, 0};
    const llvm::SaveAndRestore inside(mayBeSkipped, mayBeSkipped || !condition.isConstant());
    for (unsigned side = 0; side < 2; ++side)
      if (!condition.isConstant() || (condition != 0) == (side == 0))
        walkSubgraph(node, node.getSubgraph(side));
    if (symbols.isExpressible(condition))
      chooseSizes(node, condition);
  }

  /// Where the branches differ the exporter makes a new symbol, even if sizes alone choose.
  void chooseSizes(ir::NodeOp node, Expr condition) {
    for (auto [result, ifTrue, ifFalse] :
         llvm::zip(node.getOutputs(), node.getSubgraph(0).getYielded(),
                   node.getSubgraph(1).getYielded())) {
      const auto type = dyn_cast<ir::TensorType>(result.getType());
      for (size_t axis = 0; type && type.getDims() && axis < type.getDims().size(); ++axis) {
        auto sizeIn = [&](mlir::Value given) {
          return analysis.factOf(given) ? sizeOfAxis(factOf(given), axis) : Expr::unknown();
        };
        const Expr size = condition.isConstant()
                              ? sizeIn(condition != 0 ? ifTrue : ifFalse)
                              : select(condition, sizeIn(ifTrue), sizeIn(ifFalse));
        if (const auto name = dyn_cast<mlir::StringAttr>(type.getDims()[axis]);
            name && size.isValid() && recorded.find(name))
          sizes.try_emplace(name.getValue(), size);
      }
    }
  }

  /// Also any other operator with graphs of its own, of which only the sizes are known.
  void visitLoop(ir::NodeOp node) {
    if (node.findSubgraph("condition")) {
      // Its test gives a tensor, so even one on a counter is made as the loop runs.
      analysis.steering[node] = {Steering::Exit, {true}};
    } else if (const ir::NodeAttr scanned = node.findAttr("scanned");
               scanned && node.getNumOperands() > 0) {
      const int last = static_cast<int>(node.getNumOperands()) - 1;
      const Expr trips = sizeOfAxis(factOf(node.getOperand(last)), 0);
      analysis.steering[node] = {.role = Steering::TripCount,
                                 .dependence = symbols.dependenceOf(trips.symbols()),
                                 .operand = last,
                                 .trips = trips};
    }
    const llvm::SaveAndRestore inside(mayBeSkipped, true);
    for (unsigned region = 0; region < node->getNumRegions(); ++region)
      walkSubgraph(node, node.getSubgraph(region));
  }

  void walkSubgraph(ir::NodeOp owner, ir::GraphOp graph) {
    for (mlir::Value argument : graph.getArguments()) {
      Fact fact = factFromType(argument.getType(), owner);
      fact.dependence.add({!isa<ir::NumberType>(argument.getType())});
      store(argument, std::move(fact));
    }
    walk(graph);
  }

  void store(mlir::Value value, Fact fact) {
    Expr numericPart = 1;
    for (Expr size : fact.shape.value_or(Shape()))
      if (size.isConstant())
        numericPart = size.offset < 0 ? Expr::overflow() : numericPart * size;
    if (!numericPart.isValid()) {
      if (!mayBeSkipped)
        analysis.defects.push_back({value.getDefiningOp<ir::NodeOp>(),
                                    fmt::format("`{}` would have the impossible shape {}",
                                                ir::nameOf(value), textOf(*fact.shape)),
                                    "export the model again for these sizes", true});
      fact.shape.reset();
      fact.shapeCauses.add(symbols.causeAt(Cause::Invalid, value.getDefiningOp()));
    }
    analysis.hasOpenShapes |= !fact.count();
    analysis.facts[value.getAsOpaquePointer()] = &analysis.storage.emplace_back(std::move(fact));
  }

  /// `node` answers for each symbol that is new. It is null where there can be none.
  Fact factFromType(mlir::Type type, ir::NodeOp node) {
    Fact fact = declaredFact(type, [&](size_t, llvm::StringRef formula) {
      const Expr size = evaluateFormula(formula, node);
      for (SymbolId symbol : size.symbols())
        if (!symbols.isBlamed(symbol))
          symbols.blame(symbol, node, operandHolding(symbol, node));
      return size;
    });
    if (auto number = dyn_cast<ir::NumberType>(type))
      setNumber(fact, evaluateFormula(number.getFormula(), node));
    if (!fact.shape)
      fact.shapeCauses.add(symbols.causeAt(Cause::Unfolded, node));
    return fact;
  }

  int operandHolding(SymbolId symbol, ir::NodeOp node) const {
    for (auto [index, operand] : llvm::enumerate(node.getInputs()))
      if (llvm::is_contained(factOf(operand).uniform().symbols(), symbol))
        return static_cast<int>(index);
    return -1;
  }

  Expr evaluateFormula(llvm::StringRef formula, ir::NodeOp node) {
    if (const auto known = sizes.find(formula); known != sizes.end())
      return known->second;
    Dependence dependence;
    for (const ir::RecordedSymbol &symbol : recorded.in(formula)) {
      if (!sizes.contains(symbol.name))
        sizes[symbol.name] = introduce(symbol, node);
      dependence.add(symbols.dependenceOf(sizes[symbol.name].symbols()));
    }
    const std::optional<Expr> value = llvm::expectedToOptional(
        parseExpr(formula, [&](llvm::StringRef name) -> llvm::Expected<Expr> {
          const auto found = sizes.find(name);
          return found == sizes.end() ? Expr::unknown() : found->second;
        }));
    return sizes[formula] = value ? *value : symbols.add(dependence, {});
  }

  /// The first node whose result mentions a symbol is its cause.
  Expr introduce(const ir::RecordedSymbol &symbol, ir::NodeOp node) {
    if (readsItem(node))
      if (const Expr pinned = factOf(node.getOperand(0)).uniform().integer(); pinned.isConstant())
        return pinned;
    const int operand = decidingOperand(node);
    const Expr size = symbols.add({symbol.isFromData}, {symbol.low, symbol.high},
                                  operand < 0 ? std::nullopt : boundFrom(node, operand));
    if (const std::optional<SymbolId> id = size.symbol())
      symbols.blame(*id, node, operand);
    return size;
  }

  /// The operand whose values decide a size; -1 if there is none.
  int decidingOperand(ir::NodeOp node) const {
    const llvm::StringRef op = node.getOpType();
    for (auto [index, operand] : llvm::enumerate(node.getInputs())) {
      const Fact &fact = factOf(operand);
      if (index > 0 && (op == "repeat_interleave" ||
                        ((op == "index" || op == "masked_select") && isMask(fact)) ||
                        (isa<ir::NumberType>(operand.getType()) && fact.dependence.followsData())))
        return static_cast<int>(index);
    }
    return node.getNumOperands() > 0 ? 0 : -1;
  }

  /// The exporter records a bound only if it is a number.
  std::optional<Expr> boundFrom(ir::NodeOp node, int operand) const {
    const Fact &fact = factOf(node.getOperand(operand));
    const llvm::StringRef op = node.getOpType();
    Expr bound = Expr::unknown();
    if (op == "nms")
      bound = sizeOfAxis(fact, 0);
    else if (fact.shape &&
             ((op == "index" && operand > 0 && node.getNumOperands() == 2 && isMask(fact)) ||
              isAmongWords(op, "_unique2 argwhere nonzero nonzero_numpy unique_consecutive where")))
      bound = product(*fact.shape);
    return bound.isValid() ? std::optional(bound) : std::nullopt;
  }

  ShapeAnalysis &analysis;
  Symbols &symbols;
  ir::RecordedSymbols recorded;
  /// By the text of the formula, which may be a symbol's name.
  llvm::StringMap<Expr> sizes;
  /// The tensor whose memory a view shares, and the views of each that are not yet data.
  llvm::DenseMap<mlir::Value, mlir::Value> bases;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Value, 2>> views;
  bool mayBeSkipped = false;
};

void walkRecordedGraph(ShapeAnalysis &analysis, std::vector<Fact> inputs) {
  RecordedWalk(analysis).run(std::move(inputs));
}

} // namespace tidy
