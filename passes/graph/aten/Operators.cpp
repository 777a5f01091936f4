#include "passes/graph/aten/Operators.h"

#include "lint/targets/TorchFunctions.h"
#include "passes/graph/aten/Products.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

/// Inner operators, and those that decomposition leaves, by the function that the tables know.
constexpr auto publicNames = std::to_array<std::pair<llvm::StringRef, llvm::StringRef>>({
    {"__and__ __iand__", "bitwise_and"},
    {"__or__ __ior__", "bitwise_or"},
    {"__xor__ __ixor__", "bitwise_xor"},
    {"__lshift__ __ilshift__", "bitwise_left_shift"},
    {"__rshift__ __irshift__", "bitwise_right_shift"},
    {"_native_batch_norm_legit _native_batch_norm_legit_functional "
     "_native_batch_norm_legit_no_training _batch_norm_no_update cudnn_batch_norm",
     "batch_norm"},
    {"_safe_softmax", "softmax"},
    {"_fused_rms_norm", "rms_norm"},
    {"_convolution", "convolution"},
    {"_scaled_dot_product_cudnn_attention _scaled_dot_product_efficient_attention "
     "_scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu",
     "scaled_dot_product_attention"},
    {"_unsafe_index", "index"},
    {"_unsafe_index_put", "index_put"},
    {"cross_entropy_loss", "cross_entropy"},
    {"nll_loss_nd", "nll_loss"},
    {"log_sigmoid", "logsigmoid"},
    {"concat concatenate", "cat"},
});

int64_t integerArgument(ir::NodeOp node, llvm::StringRef name, int64_t fallback) {
  const ir::NodeAttr found = node.findAttr(name);
  const auto value = found ? dyn_cast<mlir::IntegerAttr>(found.getValue()) : nullptr;
  return value ? value.getInt() : fallback;
}

/// `pad` only chooses among other operators.
std::string paddingOf(ir::NodeOp node) {
  const ir::NodeAttr mode = node.findAttr("mode");
  const ir::NodeAttr amounts = node.findAttr("pad");
  const auto word = mode ? dyn_cast<mlir::StringAttr>(mode.getValue()) : nullptr;
  const auto list = amounts ? dyn_cast<mlir::DenseI64ArrayAttr>(amounts.getValue()) : nullptr;
  if (!word || word == "constant")
    return "constant_pad_nd";
  if (word == "circular")
    return "_pad_circular";
  return list ? fmt::format("{}_pad{}d", word == "reflect" ? "reflection" : "replication",
                            list.size() / 2)
              : "pad";
}

bool isInPlace(ir::NodeOp node) {
  const llvm::StringRef name = node.getOpType();
  return name.ends_with("__") ? name.starts_with("__i") : name.ends_with("_");
}

/// A cast to the same type, or dropout outside training, gives back its operand.
bool changesNothing(ir::NodeOp node, llvm::StringRef function) {
  if (function.ends_with("dropout"))
    return integerArgument(node, "train", 1) == 0;
  return isAmongWords(function, "to type_as") && node.getNumOperands() > 0 &&
         node.getNumResults() == 1 && integerArgument(node, "copy", 0) == 0 &&
         node.getOperand(0).getType() == node.getResult(0).getType();
}

llvm::StringMap<OperatorRule> tabulateAtenRules() {
  llvm::StringMap<OperatorRule> rules;
  auto add = [&](llvm::StringRef names, const OperatorRule &rule) {
    for (llvm::StringRef name : llvm::split(names, ' '))
      rules[name] = rule;
  };
  constexpr llvm::StringRef views =
      "_conj _reshape_alias _unsafe_view adjoint alias as_strided atleast_1d atleast_2d "
      "atleast_3d broadcast_to chunk conj contiguous detach diagonal dsplit expand flatten hsplit "
      "imag lift_fresh mT moveaxis movedim numpy_T permute positive ravel real requires_grad "
      "reshape resolve_conj resolve_neg split split_with_sizes squeeze swapaxes swapdims t "
      "tensor_split transpose unbind unflatten unfold unsafe_chunk unsafe_split unsqueeze view "
      "view_as_complex view_as_real vsplit";
  add(views, {.work = {CostModel::View}});
  add("expand_as reshape_as view_as", {.shapeOnlyInput = 1, .work = {CostModel::View}});
  add("embedding gather index index_select narrow select slice take take_along_dim",
      {.work = {CostModel::Lookup}});
  add("_local_scalar_dense _pad_circular _to_copy arange broadcast_tensors cat channel_shuffle "
      "clone column_stack constant_pad_nd copy diag diag_embed diagonal_scatter dstack empty "
      "empty_permuted empty_strided eye fill flip fliplr flipud full hstack im2col index_copy "
      "index_fill index_put is_nonzero item lift_fresh_copy linspace masked_scatter meshgrid "
      "one_hot ones pad pixel_shuffle pixel_unshuffle reflection_pad1d reflection_pad2d "
      "reflection_pad3d repeat repeat_interleave replication_pad1d replication_pad2d "
      "replication_pad3d roll rot90 scalar_tensor scatter select_scatter slice_scatter stack tile "
      "to tril triu vstack zero zeros",
      {.work = {CostModel::Move}});
  add("empty_like full_like new_empty new_empty_strided new_full new_ones new_zeros ones_like "
      "zeros_like",
      {.shapeOnlyInput = 0, .work = {CostModel::Move}});
  add("type_as", {.shapeOnlyInput = 1, .work = {CostModel::Move}});
  add("bernoulli exponential multinomial normal rand rand_like randint randint_like randn "
      "randn_like randperm uniform",
      {.isRandom = true, .work = {CostModel::Move}});

  // Linear operators have a gradient that needs none of their tensors.
  add("_adaptive_avg_pool2d _adaptive_avg_pool3d _upsample_bicubic2d_aa _upsample_bilinear2d_aa "
      "_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d "
      "adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d add avg_pool1d avg_pool2d "
      "avg_pool3d col2im cumsum dequantize_per_channel dequantize_per_tensor diff index_add "
      "masked_fill mean neg quantize_per_channel quantize_per_tensor rsub scatter_add sub sum "
      "upsample_bicubic2d upsample_bilinear2d upsample_linear1d upsample_nearest1d "
      "upsample_nearest2d upsample_nearest3d upsample_trilinear3d where",
      {.work = {CostModel::Vector}});
  add("_log_softmax _softmax exp log_softmax reciprocal relu rsqrt sigmoid softmax sqrt tanh",
      {.work = {CostModel::Vector, CostModel::Output}});
  add("div mul outer", {.work = {CostModel::Vector, CostModel::OtherFactor}});
  add("_prelu_kernel _unique2 _weight_norm _weight_norm_interface adaptive_max_pool1d "
      "adaptive_max_pool2d adaptive_max_pool3d argsort argwhere batch_norm bincount bucketize "
      "cross_entropy cumprod dropout feature_dropout glu grid_sampler grid_sampler_2d "
      "grid_sampler_3d group_norm histc instance_norm layer_norm linalg_norm linalg_vector_norm "
      "masked_select max max_pool1d max_pool1d_with_indices max_pool2d max_pool2d_with_indices "
      "max_pool3d max_pool3d_with_indices min mse_loss native_batch_norm native_dropout "
      "native_group_norm native_layer_norm nll_loss nonzero nonzero_numpy nonzero_static prelu "
      "rms_norm scatter_reduce searchsorted sort topk unique_consecutive unique_dim var_mean",
      {.work = {CostModel::Vector, CostModel::Inputs}});
  add("_conj_physical aminmax angle bitwise_left_shift bitwise_right_shift conj_physical "
      "cosine_similarity cummax cummin equal fake_quantize_per_channel_affine "
      "fake_quantize_per_tensor_affine float_power frexp frobenius_norm gcd heaviside i0 igamma "
      "igammac kthvalue lcm ldexp linalg_cross logaddexp2 logsumexp mvlgamma nextafter polygamma "
      "rrelu std_mean trace",
      {.work = {CostModel::Vector, CostModel::Inputs}});
  // Each view has a form that copies, for graphs with no aliases.
  for (llvm::StringRef name : llvm::split(views, ' '))
    add(name.str() + "_copy", {.work = {CostModel::Move}});
  add("narrow_copy select_copy slice_copy", {.work = {CostModel::Lookup}});
  describeAtenProducts(
      [&](llvm::StringRef names, const CostModel &work) { add(names, {.work = work}); });
  return rules;
}

} // namespace

std::string atenFunctionOf(ir::NodeOp node) {
  llvm::StringRef name = node.getOpType();
  if (!name.ends_with("__"))
    name.consume_back("_");
  for (const auto &[inner, function] : publicNames)
    if (inner.contains(name) && isAmongWords(name, inner))
      return function.str();
  return name == "pad" ? paddingOf(node) : name.str();
}

const OperatorRule *findAtenRule(ir::NodeOp node) {
  static const llvm::StringMap<OperatorRule> rules = tabulateAtenRules();
  static const OperatorRule controls{.work = {CostModel::Control}};
  static const OperatorRule counts{.shapeOnlyInput = 0, .work = {CostModel::Move}};
  static const OperatorRule computes{.work = {CostModel::Vector, CostModel::Inputs}};
  if (node->getNumRegions() > 0)
    return ir::isBranch(node) || node.findSubgraph("condition") || node.findAttr("scanned")
               ? &controls
               : nullptr;
  if (isBookkeeping(node))
    return &counts;
  if (!isAmongWords(node.getCanonicalDomain(), "aten quantized_decomposed"))
    return nullptr;
  const std::string function = atenFunctionOf(node);
  if (const auto found = rules.find(changesNothing(node, function) ? "alias" : function);
      found != rules.end())
    return &found->second;
  const TorchFunction &traits = torchFunction(function);
  return traits.has(Trait::Elementwise) || traits.has(Trait::Reduces) ? &computes : nullptr;
}

bool hasEffect(ir::NodeOp node) {
  return ir::isAten(node) && !isBookkeeping(node) && node.getNumOperands() > 0 &&
         (node.getNumResults() == 0 ||
          (isInPlace(node) && !isAmongWords(node.getOpType(), "detach_ requires_grad_")));
}

bool aliasesOperand(ir::NodeOp node) {
  const OperatorRule *rule = findAtenRule(node);
  return rule && node.getNumOperands() > 0 && !isBookkeeping(node) &&
         (rule->work.kind == CostModel::View || isInPlace(node) ||
          isAmongWords(node.getOpType(), "narrow select slice"));
}

bool isBookkeeping(ir::NodeOp node) {
  const llvm::StringRef name = node.getOpType();
  return node.getCanonicalDomain() == ir::pythonDomain ||
         (node.getCanonicalDomain() == "aten" &&
          (name.starts_with("sym_") || name.starts_with("_assert_") ||
           name.starts_with("_functional_assert_") || name.starts_with("_functional_sym_")));
}

bool readsItem(ir::NodeOp node) {
  return ir::isAten(node) && node.getNumOperands() == 1 &&
         isAmongWords(node.getOpType(), "_local_scalar_dense item");
}

} // namespace tidy
