// The ranges of an operator's numbers, and which of its attributes and inputs go together. Each
// check fails only what ONNX rules out and ONNX Runtime refuses.

#include "passes/graph/operators/Registry.h"

namespace tidy {
namespace {

struct AttributeRange {
  llvm::StringRef operators;
  llvm::StringRef attribute;
  Interval values;
  bool isList = false;
};

void expectRange(const Node &node, const AttributeRange &range) {
  if (!node.hasAttr(range.attribute))
    return;
  const auto [low, high] = range.values;
  for (int64_t value : range.isList ? Integers(*node.intsAttr(range.attribute))
                                    : Integers{node.intAttr(range.attribute)}) {
    if (value >= low && value <= high)
      continue;
    const std::string allowed = high == INT64_MAX ? fmt::format("{} or more", low)
                                : high == low + 1 ? fmt::format("{} or {}", low, high)
                                                  : fmt::format("{} to {}", low, high);
    node.failAtAnySize(fmt::format("use {} in `{}`", allowed, range.attribute),
                       "has {} in `{}`, which takes {}", value, range.attribute, allowed);
  }
}

void describeRanges(Registry &registry) {
  constexpr Interval flag{0, 1};
  constexpr Interval positive{1};
  constexpr Interval natural{0};
  constexpr bool list = true;
  const std::initializer_list<AttributeRange> ranges = {
      {"Attention", "left_window_size", {-1}},
      {"Attention", "right_window_size", {-1}},
      {"Conv ConvInteger ConvTranspose DeformConv QLinearConv", "group", positive},
      {"ConvTranspose", "output_padding", natural, list},
      {"CumSum", "exclusive", flag},
      {"CumSum", "reverse", flag},
      {"DeformConv", "offset_group", positive},
      {"DepthToSpace SpaceToDepth", "blocksize", positive},
      {"DequantizeLinear QuantizeLinear", "block_size", natural},
      {"GRU LSTM RNN", "hidden_size", positive},
      {"GRU LSTM RNN", "layout", flag},
      {"GroupNormalization", "num_groups", positive},
      {"LRN", "size", positive},
      {"LpNormalization", "p", {1, 2}},
      {"MaxPool", "storage_order", flag},
      {"MaxRoiPool", "pooled_shape", positive, list},
      {"Mod", "fmod", flag},
      {"Multinomial", "dtype", {6, 7}},
      {"NonMaxSuppression", "center_point_box", flag},
      {"RoiAlign", "sampling_ratio", natural},
      {"RotaryEmbedding", "rotary_embedding_dim", natural},
      {"TfIdfVectorizer", "max_gram_length", positive},
      {"TfIdfVectorizer", "max_skip_count", natural},
      {"TfIdfVectorizer", "min_gram_length", positive},
      {"TopK", "k", positive},
      {"Transpose", "perm", natural, list}};
  for (const AttributeRange &range : ranges)
    registry.addForm(onnxDomain, range.operators, [=](Node &node) { expectRange(node, range); });
}

/// Each element of the input that is known passes `isAllowed`, which `allowed` puts into words.
void expectElements(const Node &node, size_t input, llvm::StringRef allowed,
                    llvm::function_ref<bool(double)> isAllowed) {
  if (!node.has(input) || !node.in(input).values || node.in(input).count().value_or(0) == 0)
    return;
  for (const Scalar &element : *node.in(input).values)
    if (const std::optional<double> value = element.number(); value && !isAllowed(*value))
      node.failWith(fmt::format("give {} values {}", node.nameOfInput(input), allowed),
                    "has {:g} in {}, which takes values {}", *value, node.nameOfInput(input),
                    allowed);
}

void expectPositive(const Node &node, size_t input) {
  expectElements(node, input, "above 0", [](double value) { return value > 0; });
}

void formOfResize(Node &node) {
  if (node.opset() < 11)
    return expectPositive(node, 1);
  auto isEmpty = [&](size_t input) { return !node.has(input) || node.in(input).count() == 0; };
  auto isFilled = [&](size_t input) { return node.has(input) && node.in(input).count() > 0; };
  if (isEmpty(2) && isEmpty(3))
    node.failAtAnySize("give it either `scales` or `sizes`", "has neither scales nor sizes");
  if (isFilled(2) && isFilled(3))
    node.failAtAnySize("keep one of the two, and leave the other input empty",
                       "has both scales and sizes");
  expectPositive(node, 2);
}

void formOfUpsample(Node &node) {
  expectElements(node, 1, "of 1 or more", [](double scale) { return scale >= 1; });
  for (double scale : node.floatsAttr("scales"))
    if (scale < 1)
      node.failAtAnySize("use Resize to make an axis shorter",
                         "has {:g} in `scales`, which takes values of 1 or more", scale);
}

void formOfSplit(Node &node) {
  if (node.intAttr("num_outputs", -1) == -1) // The kernel reads -1 as left out.
    return;
  if (node.has(1))
    node.failAtAnySize("keep one of the two", "has both the input `split` and `num_outputs`");
  if (std::cmp_not_equal(node.intAttr("num_outputs"), node.outputCount()) && node.outputCount() > 0)
    node.failAtAnySize(fmt::format("set `num_outputs` to {}", node.outputCount()),
                       "has {}, but `num_outputs` is {}", counted(node.outputCount(), "output"),
                       node.intAttr("num_outputs"));
}

void formOfMod(Node &node) {
  if (node.opset() < 28 && isReal(node.in(0).dtype) && node.intAttr("fmod", 0) == 0)
    node.failAtAnySize("set `fmod` to 1, which gives the result the sign of the dividend; for that "
                       "of the divisor, use opset 28",
                       "takes {} only with `fmod` = 1 at opset {}", nameOf(node.in(0).dtype),
                       node.opset());
}

void formOfConvolution(Node &node) {
  const llvm::StringRef padding = node.textAttr("auto_pad");
  if (!padding.empty() && padding != "NOTSET" && node.lengthOfAttr("pads") > 0)
    node.failAtAnySize("remove `pads`, or set `auto_pad` to `NOTSET`",
                       "has both `pads` and `auto_pad` = \"{}\"", padding);
}

/// The kernels crop, so only the inference that runs on loading refuses a negative pad. It gets
/// that far only if it knows the window, which is the shape of the `weights` if there are any.
Inference naturalPads(std::optional<size_t> weights = std::nullopt) {
  return [=](Node &node) {
    if (node.lengthOfAttr("pads") > 0 && *llvm::min_element(*node.intsAttr("pads")) < 0 &&
        node.isInferredOnLoad(0) &&
        (!weights || (node.isInferredOnLoad(*weights) && node.in(*weights).count())))
      node.failAtAnySize("use 0 or more in `pads`, and crop with a Slice",
                         "has {} in `pads`, which takes 0 or more",
                         *llvm::min_element(*node.intsAttr("pads")));
  };
}

void formOfAttention(Node &node) {
  if (node.has(4) != node.has(5))
    node.failAtAnySize("give it both caches, or neither",
                       "has only one of `past_key` and `past_value`");
}

void formOfLinearAttention(Node &node) {
  const llvm::StringRef rule = node.textAttr("update_rule", "gated_delta");
  for (auto [input, isNeeded] :
       {std::pair(4, rule.starts_with("gated")), std::pair(5, rule.ends_with("delta"))})
    if (node.has(input) != isNeeded)
      node.failAtAnySize(
          fmt::format("{} that input, or change `update_rule`", isNeeded ? "add" : "remove"),
          "{} {} with `update_rule` = \"{}\"", isNeeded ? "needs" : "does not take",
          node.nameOfInput(input), rule);
}

void formOfBatchNorm(Node &node) {
  const int64_t training = node.intAttr("training_mode", 0);
  if (const size_t needed = training != 0 ? 3 : 1;
      node.opset() >= 14 && node.outputCount() != needed)
    node.failAtAnySize("for inference, set `training_mode` to 0 and keep only the first output",
                       "has {}, but gives {} with `training_mode` = {}",
                       counted(node.outputCount(), "output"), needed, training);
}

void formOfQuantize(Node &node) {
  const DType wanted = dtypeFromCode(node.intAttr("output_dtype", 0));
  const DType given = node.has(2) ? node.in(2).dtype : DType::Unknown;
  if (wanted != DType::Unknown && given != DType::Unknown && wanted != given)
    node.failAtAnySize("remove `output_dtype`, or give the zero point that type",
                       "has {} in `output_dtype`, but a zero point of {}", nameOf(wanted),
                       nameOf(given));
}

void formOfReverseSequence(Node &node) {
  const int64_t batch = node.intAttr("batch_axis", 1);
  const int64_t time = node.intAttr("time_axis", 0);
  // ONNX Runtime lets a negative axis pass.
  if (batch == time || std::max(batch, time) > 1)
    node.failAtAnySize("set one of them to 0 and the other to 1",
                       "has {} in `batch_axis` and {} in `time_axis`", batch, time);
}

void formOfConstantOfShape(Node &node) {
  if (const std::optional<Fact> fill = node.factAttr("value"); fill && fill->count() > 1)
    node.failAtAnySize("keep one element, or repeat several with Expand or Tile",
                       "has {} in `value`, which takes one", counted(*fill->count(), "element"));
}

/// Outside training, the ratio is ignored.
void formOfDropout(Node &node) {
  if (node.has(2) && node.in(2).uniform().integer() == 1)
    expectElements(node, 1, "from 0 to below 1",
                   [](double ratio) { return ratio >= 0 && ratio < 1; });
}

/// With no boxes to select, the kernel returns before it reads the threshold.
void formOfSuppression(Node &node) {
  if (node.has(2) && node.in(2).uniform().number() > 0.0)
    expectElements(node, 3, "from 0 to 1",
                   [](double overlap) { return overlap >= 0 && overlap <= 1; });
}

/// The entries of one of the lists in `keys` map to those of one in `values`.
Inference pairedLists(std::vector<llvm::StringRef> keys, std::vector<llvm::StringRef> values) {
  return [keys = std::move(keys), values = std::move(values)](Node &node) {
    auto onlyOf = [&](llvm::ArrayRef<llvm::StringRef> names) {
      auto isFilled = [&](llvm::StringRef name) { return node.lengthOfAttr(name) > 0; };
      return llvm::count_if(names, isFilled) == 1 ? *llvm::find_if(names, isFilled) : "";
    };
    const llvm::StringRef from = onlyOf(keys);
    const llvm::StringRef to = onlyOf(values);
    if (!from.empty() && !to.empty() && node.lengthOfAttr(from) != node.lengthOfAttr(to))
      node.failAtAnySize("give the two lists the same length", "has {} in `{}`, but {} in `{}`",
                         counted(node.lengthOfAttr(from), "value"), from, node.lengthOfAttr(to),
                         to);
  };
}

} // namespace

void describeForms(Registry &registry) {
  describeRanges(registry);
  registry.addForm(onnxDomain, "Attention", formOfAttention);
  registry.addForm(onnxDomain, "AveragePool LpPool MaxPool", naturalPads());
  registry.addForm(onnxDomain, "BatchNormalization", formOfBatchNorm);
  registry.addForm(onnxDomain, "ConstantOfShape", formOfConstantOfShape);
  registry.addForm(onnxDomain, "Conv ConvInteger ConvTranspose DeformConv", naturalPads(1));
  registry.addForm(onnxDomain, "Conv ConvInteger ConvTranspose QLinearConv", formOfConvolution);
  registry.addForm(onnxDomain, "Dropout", formOfDropout);
  registry.addForm(onnxDomain, "LinearAttention", formOfLinearAttention);
  registry.addForm(onnxDomain, "Mod", formOfMod);
  registry.addForm(onnxDomain, "NonMaxSuppression", formOfSuppression);
  registry.addForm(onnxDomain, "QLinearConv", naturalPads(3));
  registry.addForm(onnxDomain, "QuantizeLinear", formOfQuantize);
  registry.addForm(onnxDomain, "Resize", formOfResize);
  registry.addForm(onnxDomain, "ReverseSequence", formOfReverseSequence);
  registry.addForm(onnxDomain, "STFT", [](Node &node) {
    expectPositive(node, 1);
    if (node.in(0).count() != 0) // The kernel then reads no frame.
      expectPositive(node, 3);
  });
  registry.addForm(onnxDomain, "Split", formOfSplit);
  registry.addForm(onnxDomain, "SplitToSequence", [](Node &node) {
    if (node.has(1) && node.in(1).shape == Shape())
      expectPositive(node, 1);
  });
  registry.addForm(onnxDomain, "Upsample", formOfUpsample);
  registry.addForm(mlDomain, "CategoryMapper", pairedLists({"cats_strings"}, {"cats_int64s"}));
  registry.addForm(mlDomain, "LabelEncoder",
                   pairedLists({"keys_floats", "keys_int64s", "keys_strings"},
                               {"values_floats", "values_int64s", "values_strings"}));
}

} // namespace tidy
