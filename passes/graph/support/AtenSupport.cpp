#include "passes/graph/support/AtenSupport.h"

#include "lint/targets/TorchFunctions.h"
#include "lint/targets/TorchSupport.h"
#include "passes/graph/aten/Operators.h"

#include "llvm/ADT/StringSwitch.h"

namespace tidy {
namespace {

constexpr auto onnxTwins = std::to_array<std::pair<llvm::StringRef, llvm::StringRef>>({
    {"Compress", "masked_select"},
    {"Conv", "conv1d conv2d conv3d convolution"},
    {"ConvTranspose", "conv_transpose1d conv_transpose2d conv_transpose3d"},
    {"CumProd", "cumprod"},
    {"GRU", "gru gru_cell"},
    {"Gather", "embedding"},
    {"Gemm", "addmm"},
    {"MatMul", "bmm dot linear matmul mm mv"},
    {"MaxPool", "max_pool1d max_pool2d max_pool2d_with_indices max_pool3d max_pool3d_with_indices"},
    {"Mul", "mul"},
    {"NegativeLogLikelihoodLoss", "nll_loss"},
    {"NonMaxSuppression", "nms"},
    {"NonZero", "argwhere nonzero nonzero_numpy"},
    {"ReduceLogSumExp", "logsumexp"},
    {"ScatterElements", "index_add scatter_add scatter_reduce"},
    {"Tile", "repeat tile"},
    {"TopK", "topk"},
});

bool isFromPyTorch(ir::NodeOp node) {
  return isAmongWords(node.getCanonicalDomain(), "aten prims quantized_decomposed torchvision");
}

bool isKindOf(const OperatorRule *rule, std::initializer_list<CostModel::Kind> kinds) {
  return rule && llvm::is_contained(kinds, rule->work.kind);
}

} // namespace

bool knowsOnlyOnnx(const Stack &stack) {
  return stack.vocabulary == Vocabulary::Onnx ||
         (stack.vocabulary == Vocabulary::Any && llvm::any_of(stack.layers, [](const Layer &layer) {
            return !layer.table->lists.empty() || !layer.table->constraints.empty();
          }));
}

Behaviour onAtenOperator(const Stack &stack, ir::NodeOp node) {
  const OperatorRule *rule = findAtenRule(node);
  if (isBookkeeping(node) || readsItem(node) ||
      isKindOf(rule, {CostModel::View, CostModel::Control}))
    return {};
  if (stack.vocabulary == Vocabulary::Any)
    return isFromPyTorch(node) ? Behaviour() : stack.on(Situation::MissingOp);
  if (stack.vocabulary != Vocabulary::Aten)
    return {};

  OperatorVerdict verdict{stack.custom, stack.listOf(node.getQualifiedType())};
  if (isFromPyTorch(node)) {
    const std::string function = atenFunctionOf(node);
    const TorchFunction &known = torchFunction(function);
    verdict = {stack.unlisted, stack.listOf(node.getOpType())};
    if (!verdict.list && (stack.listOf(function) || stack.listOf(function + "_") ||
                          !known.parts.empty() || !known.aten.empty()))
      return onTorchCall(stack, function);
    // What only allocates, fills or copies needs no kernel of its own. Mirrored padding does.
    if (!verdict.list && !function.starts_with("reflection_") &&
        !function.starts_with("replication_") &&
        isKindOf(rule, {CostModel::Move, CostModel::Lookup}))
      return {};
  }
  if (verdict.list)
    verdict.support = verdict.list->support;
  if (verdict.support == Support::Supported)
    return {};
  if (verdict.support == Support::Missing)
    return stack.onMissing(verdict);
  return {Effect::Unknown,
          fmt::format("no list of {} says whether it runs{}", stack.release(), verdict.note()),
          verdict.list ? verdict.list->source : stack.unlistedSource};
}

llvm::StringRef onnxTwinOf(ir::NodeOp node) {
  if (!ir::isAten(node) || !isFromPyTorch(node))
    return "";
  const std::string function = atenFunctionOf(node);
  if (const ir::NodeAttr transposed = node.findAttr("transposed"))
    if (const auto flag = dyn_cast<mlir::IntegerAttr>(transposed.getValue());
        flag && flag.getInt() != 0)
      return "ConvTranspose";
  for (const auto &[twin, functions] : onnxTwins)
    if (isAmongWords(function, functions))
      return twin;
  return "";
}

ir::NodeAttr findTwinAttribute(ir::NodeOp node, llvm::StringRef name) {
  // Only the scatters that reduce have that twin, and the limits do not ask how they do.
  if (name == "reduction" && onnxTwinOf(node) == "ScatterElements")
    return ir::NodeAttr::get(node.getContext(), mlir::StringAttr::get(node.getContext(), name), 0,
                             mlir::StringAttr::get(node.getContext(), "add"), nullptr, nullptr);
  return node.findAttr(llvm::StringSwitch<llvm::StringRef>(name)
                           .Case("axis", "dim")
                           .Case("dilations", "dilation")
                           .Case("group", "groups")
                           .Case("kernel_shape", "kernel_size")
                           .Case("strides", "stride")
                           .Default(name));
}

bool isExemptFrom(const DTypeRule &rule, ir::NodeOp node) {
  if (rule.exceptOps.empty() || !ir::isAten(node))
    return llvm::is_contained(rule.exceptOps, node.getOpType());
  const std::string function = atenFunctionOf(node);
  return aliasesOperand(node) || llvm::any_of(rule.exceptOps, [&](const std::string &op) {
           const auto entries = atenBridge().find(op);
           return entries != atenBridge().end() &&
                  llvm::any_of(entries->second, [&](const BridgeEntry &entry) {
                    return llvm::is_contained(entry.aten, function);
                  });
         });
}

} // namespace tidy
