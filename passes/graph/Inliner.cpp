#include "passes/graph/Inliner.h"

#include "lint/support/Text.h"
#include "onnx_import/Schema.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringSet.h"

#include <map>

namespace tidy {
namespace {

using mlir::StringAttr;

class Inliner {
public:
  explicit Inliner(ir::ModelOp model) : model(model), builder(model.getContext()) {
    for (auto function : model.getBody()->getOps<ir::FunctionOp>())
      functions[{ir::canonicalDomain(function.getDomain().value_or("")), function.getOpType(),
                 function.getOverload().value_or("")}] = {function};
  }

  llvm::Error run() {
    if (functions.empty())
      return llvm::Error::success();
    Extent extent = measure(model.getGraph(), 0, /*isCopied=*/false);
    if (extent.depth > maxCallDepth)
      return makeError("local functions and subgraphs are nested more than {} deep", maxCallDepth);
    if (extent.nodes > maxInlinedNodes)
      return makeError("local functions expand to more than {} nodes", maxInlinedNodes);

    model.getGraph().walk([&](ir::NodeOp node) {
      takenNames.insert_range(node.getOutputNames());
      calls.push_back(node);
    });
    while (!calls.empty()) {
      ir::NodeOp node = calls.pop_back_val();
      if (Callee *callee = calleeOf(node))
        expand(node, *callee);
    }
    return llvm::Error::success();
  }

private:
  struct Extent {
    size_t nodes = 0;
    size_t depth = 0;
  };

  struct Callee {
    ir::FunctionOp function;
    std::optional<Extent> extent;
    bool isBeingMeasured = false;
    bool isRecursive = false;
    /// A graph that arrives as an attribute has no region to be copied from.
    bool takesGraphs = false;
  };

  Callee *calleeOf(ir::NodeOp node) {
    auto found = functions.find(
        {node.getCanonicalDomain(), node.getOpType(), node.getOverload().value_or("")});
    // As in ONNX Runtime, an operator that ONNX defines wins over a function of the same name.
    if (found == functions.end() || findSchema(node.getCanonicalDomain(), node.getOpType(), 0))
      return nullptr;
    return &found->second;
  }

  Extent measure(Callee &callee, size_t depth) {
    callee.isRecursive |= callee.isBeingMeasured;
    if (callee.isBeingMeasured || callee.extent)
      return callee.extent.value_or(Extent());
    callee.isBeingMeasured = true;
    callee.extent = measure(callee.function.getGraph(), depth, /*isCopied=*/true);
    callee.isBeingMeasured = false;
    callee.function.walk([&](ir::NodeOp node) {
      if (node.getAttrsAttr())
        for (auto attribute : node.getAttrsAttr().getAsRange<ir::NodeAttr>())
          callee.takesGraphs |=
              attribute.getKind() == ir::graphAttributeKind && attribute.getReference();
    });
    return *callee.extent;
  }

  Extent measure(ir::GraphOp graph, size_t depth, bool isCopied) {
    Extent total;
    if (depth > maxCallDepth)
      return {0, depth};
    auto add = [&](Extent inner) {
      total = {std::min(total.nodes + inner.nodes, maxInlinedNodes + 1),
               std::max(total.depth, inner.depth + 1)};
    };
    for (ir::NodeOp node : graph.getBody()->getOps<ir::NodeOp>()) {
      total.nodes += isCopied ? 1 : 0;
      for (unsigned region = 0; region < node->getNumRegions(); ++region)
        add(measure(node.getSubgraph(region), depth + 1, isCopied));
      if (Callee *callee = calleeOf(node))
        add(measure(*callee, depth + 1));
    }
    return total;
  }

  /// Names are as TorchScript's scopes: the call, a slash, the name inside.
  static std::string scopedName(ir::NodeOp call, llvm::StringRef name) {
    constexpr size_t maxPartLength = 200;
    return (call.getLabel().take_back(maxPartLength) + "/" + name.take_back(maxPartLength)).str();
  }

  std::string freshTensorName(ir::NodeOp call, llvm::StringRef name) {
    const std::string base = scopedName(call, name);
    std::string fresh = base;
    while (!takenNames.insert(fresh).second)
      fresh = fmt::format("{}_{}", base, ++clashes);
    return fresh;
  }

  void bindAttributes(ir::NodeOp node, ir::NodeOp call, ir::FunctionOp function) {
    if (!node.getAttrsAttr())
      return;
    llvm::SmallVector<mlir::Attribute> bound;
    for (auto attribute : node.getAttrsAttr().getAsRange<ir::NodeAttr>()) {
      if (!attribute.getReference() || attribute.getReference().empty()) {
        bound.push_back(attribute);
        continue;
      }
      ir::NodeAttr given = call.findAttr(attribute.getReference());
      for (auto fallback : function.getDefaults().getAsRange<ir::NodeAttr>())
        if (!given && fallback.getName() == attribute.getReference())
          given = fallback;
      if (given)
        bound.push_back(ir::NodeAttr::get(builder.getContext(), attribute.getName(),
                                          given.getKind(), given.getValue(), StringAttr(),
                                          given.getRest()));
    }
    node.setAttrsAttr(builder.getArrayAttr(bound));
  }

  void adapt(ir::GraphOp copy, ir::NodeOp call, ir::FunctionOp function) {
    size_t position = 0;
    copy.walk([&](ir::NodeOp node) {
      bindAttributes(node, call, function);
      node.setNodeName(scopedName(call, node.getLabel()));
      for (std::string &name : node.getProperties().outputNames)
        name = name.empty() ? name : freshTensorName(call, name);
      if (!node.getRestAttr())
        node.setRestAttr(call.getRestAttr());
      node->setDiscardableAttr(
          inlinedFromMark,
          builder.getStringAttr(call.getQualifiedType() + "#" + llvm::Twine(position++)));
      calls.push_back(node);
    });
  }

  /// The body's result under the name that the call gave it.
  mlir::Value named(mlir::Value value, const std::string &name, ir::NodeOp call, bool mayRename) {
    if (name.empty())
      return value;
    if (!mayRename) {
      auto identity =
          builder.create<ir::NodeOp>(call.getLoc(), value.getType(), value, "Identity",
                                     StringAttr(), /*opset=*/0, StringAttr(),
                                     /*nodeName=*/"", llvm::ArrayRef(name), mlir::ArrayAttr(),
                                     StringAttr(), /*subgraphsCount=*/0);
      return identity.getResult(0);
    }
    value.getDefiningOp<ir::NodeOp>()
        .getProperties()
        .outputNames[cast<mlir::OpResult>(value).getResultNumber()] = name;
    return value;
  }

  void expand(ir::NodeOp call, const Callee &callee) {
    ir::FunctionOp function = callee.function;
    if (callee.isRecursive)
      return reject(call, "calls a local function that calls itself");
    if (call.getNumOperands() > function.getGraph().getArguments().size() ||
        call.getNumResults() > function.getGraph().getYielded().size())
      return reject(call, "has more inputs or outputs than its local function");
    if (callee.takesGraphs || call->getNumRegions() > 0)
      return;

    ir::GraphOp copy = function.getGraph().clone();
    adapt(copy, call, function);
    builder.setInsertionPoint(call);
    for (mlir::BlockArgument argument : copy.getArguments())
      argument.replaceAllUsesWith(
          argument.getArgNumber() < call.getNumOperands()
              ? call.getOperand(argument.getArgNumber())
              : builder.create<ir::UndefinedOp>(call.getLoc(), builder.getNoneType(), ""));

    llvm::DenseSet<mlir::Value> renameable;
    for (ir::NodeOp node : copy.getBody()->getOps<ir::NodeOp>())
      renameable.insert_range(node.getOutputs());
    auto &operations = copy.getBody()->getOperations();
    call->getBlock()->getOperations().splice(call->getIterator(), operations, operations.begin(),
                                             std::prev(operations.end()));
    for (auto [index, result, name] : llvm::enumerate(call.getOutputs(), call.getOutputNames())) {
      mlir::Value value = copy.getYielded()[index];
      value = named(value, name, call, renameable.erase(value));
      if (!isa<mlir::NoneType>(result.getType()))
        value.setType(result.getType());
      if (value != result)
        result.replaceAllUsesWith(value);
    }
    copy.erase();
    if (call->use_empty())
      call.erase();
  }

  void reject(ir::NodeOp call, llvm::StringRef reason) {
    call->setDiscardableAttr(invalidCallMark, builder.getStringAttr(reason));
  }

  ir::ModelOp model;
  mlir::OpBuilder builder;
  std::map<std::tuple<llvm::StringRef, llvm::StringRef, llvm::StringRef>, Callee> functions;
  llvm::SmallVector<ir::NodeOp> calls;
  llvm::StringSet<> takenNames;
  size_t clashes = 0;
};

} // namespace

llvm::Error inlineFunctions(ir::ModelOp model) { return Inliner(model).run(); }

} // namespace tidy
