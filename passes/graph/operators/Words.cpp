// The words that string attributes may hold. An attribute is listed only if ONNX Runtime refuses
// every other word: it takes any `reduction`, for one.

#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

struct Vocabulary {
  llvm::StringRef operators;
  llvm::StringRef attribute;
  /// Separated by spaces.
  llvm::StringRef words;
  Interval opsets;
  /// What ONNX Runtime takes besides, often from another opset. It is never suggested.
  llvm::StringRef tolerated;
  bool mayBeEmpty = false;
  bool ignoresCase = false;
};

void expectWord(const Node &node, const Vocabulary &vocabulary, llvm::StringRef given) {
  auto isAmong = [&](llvm::StringRef words) {
    return llvm::any_of(llvm::split(words, ' '), [&](llvm::StringRef word) {
      return vocabulary.ignoresCase ? given.equals_insensitive(word) : given == word;
    });
  };
  if (given.empty() ? vocabulary.mayBeEmpty
                    : isAmong(vocabulary.words) || isAmong(vocabulary.tolerated))
    return;
  const auto [others, last] = vocabulary.words.rsplit(' ');
  node.failAtAnySize(
      fmt::format("use `{}` or `{}`", llvm::join(llvm::split(others, ' '), "`, `"), last),
      "has \"{}\" in `{}`, which is no word that it defines at opset {}", given,
      vocabulary.attribute, node.opset());
}

void addVocabularies(Registry &registry, llvm::StringRef domain,
                     std::initializer_list<Vocabulary> vocabularies) {
  for (const Vocabulary &vocabulary : vocabularies)
    registry.addForm(domain, vocabulary.operators, [=](Node &node) {
      if (node.opset() >= vocabulary.opsets.low && node.opset() <= vocabulary.opsets.high)
        for (llvm::StringRef given : node.textsAttr(vocabulary.attribute))
          expectWord(node, vocabulary, given);
    });
}

/// A recurrent layer names `each` functions for every direction.
Inference cellActivations(size_t each) {
  const Vocabulary functions{
      .attribute = "activations",
      .words = "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu "
               "Softsign Softplus",
      .ignoresCase = each > 1};
  return [=](Node &node) {
    const llvm::SmallVector<llvm::StringRef> given = node.textsAttr("activations");
    const size_t needed = each * (node.textAttr("direction") == "bidirectional" ? 2 : 1);
    // The default of RNN has two, of which a single direction reads the first.
    if (!given.empty() && given.size() != needed && (each > 1 || given.size() != 2))
      node.failAtAnySize(fmt::format("name {} for each direction", counted(each, "function")),
                         "has {} in `activations`, but needs {}", counted(given.size(), "function"),
                         needed);
    for (llvm::StringRef name : llvm::ArrayRef(given).take_front(needed))
      expectWord(node, functions, name);
  };
}

/// ONNX Runtime reads `nearest_mode` only where it needs it.
void expectNearestMode(Node &node) {
  if (node.textAttr("mode", "nearest") == "nearest")
    expectWord(node,
               {.attribute = "nearest_mode",
                .words = "round_prefer_floor round_prefer_ceil floor ceil",
                .mayBeEmpty = true},
               node.textAttr("nearest_mode"));
}

/// Without a kernel for the type, ONNX Runtime runs the definition, which takes any word.
void expectApproximation(Node &node) {
  if (node.in(0).dtype == DType::Float32)
    expectWord(node, {.attribute = "approximate", .words = "none tanh"},
               node.textAttr("approximate", "none"));
}

} // namespace

void describeWords(Registry &registry) {
  constexpr llvm::StringRef coordinates = "coordinate_transformation_mode";
  addVocabularies(
      registry, onnxDomain,
      {{.operators = "AveragePool Conv ConvInteger ConvTranspose LpPool MaxPool QLinearConv",
        .attribute = "auto_pad",
        .words = "NOTSET SAME_UPPER SAME_LOWER VALID",
        .mayBeEmpty = true},
       {"BitShift", "direction", "LEFT RIGHT"},
       {"Cast", "round_mode", "up down nearest"},
       {"CausalConvWithState", "activation", "none silu swish"},
       {"DepthToSpace SpaceToDepth", "mode", "DCR CRD"},
       {"GRU LSTM RNN", "direction", "forward reverse bidirectional"},
       {"GridSample", "mode", "bilinear nearest bicubic", {16, 19}},
       {"GridSample", "mode", "linear nearest cubic", {20}},
       {"GridSample", "padding_mode", "zeros border reflection"},
       {"LinearAttention", "update_rule", "linear gated delta gated_delta"},
       {"Pad", "mode", "constant reflect edge", {1, 18}, "wrap"},
       {"Pad", "mode", "constant reflect edge wrap", {19}},
       {"Resize Upsample", "mode", "nearest linear", {7, 10}, "cubic"},
       {"Resize", "mode", "nearest linear cubic", {11}},
       {"Resize",
        coordinates,
        "half_pixel pytorch_half_pixel align_corners asymmetric tf_crop_and_resize",
        {11, 18},
        "half_pixel_symmetric tf_half_pixel_for_nn"},
       {"Resize",
        coordinates,
        "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric "
        "tf_crop_and_resize",
        {19},
        "tf_half_pixel_for_nn"},
       {"Resize", "keep_aspect_ratio_policy", "stretch not_larger not_smaller"},
       {.operators = "RoiAlign", .attribute = "mode", .words = "avg max", .ignoresCase = true},
       {"StringNormalizer", "case_change_action", "LOWER UPPER NONE"},
       {"TensorScatter", "mode", "linear circular"},
       {"TfIdfVectorizer", "mode", "TF IDF TFIDF"}});
  addVocabularies(
      registry, mlDomain,
      {{"LinearClassifier LinearRegressor SVMClassifier SVMRegressor TreeEnsembleClassifier "
        "TreeEnsembleRegressor",
        "post_transform", "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT"},
       {"Normalizer", "norm", "MAX L1 L2"},
       {"SVMClassifier SVMRegressor", "kernel_type", "LINEAR POLY RBF SIGMOID"},
       {"TreeEnsembleRegressor", "aggregate_function", "AVERAGE SUM MIN MAX"},
       {"TreeEnsembleClassifier TreeEnsembleRegressor",
        "nodes_modes",
        "LEAF BRANCH_LEQ BRANCH_LT BRANCH_GTE BRANCH_GT BRANCH_EQ BRANCH_NEQ",
        {},
        "BRANCH_MEMBER"}});

  registry.addForm(onnxDomain, "Gelu", expectApproximation);
  registry.addForm(onnxDomain, "Resize", expectNearestMode);
  registry.addForm(onnxDomain, "RNN", cellActivations(1));
  registry.addForm(onnxDomain, "GRU", cellActivations(2));
  registry.addForm(onnxDomain, "LSTM", cellActivations(3));
}

} // namespace tidy
