// The operators of classical machine learning, which score the rows of a table.

#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {
namespace {

/// A vector is a single row.
Expr rowCount(const Node &node) {
  return node.shapeOfAtLeast(0, 1).size() == 1 ? 1 : node.dim(0, 0);
}

int64_t labelCount(const Node &node) {
  return node.lengthOfAttr("classlabels_strings") + node.lengthOfAttr("classlabels_ints") +
         node.lengthOfAttr("classlabels_int64s");
}

OperatorRule classifier(int64_t (*scoreCount)(const Node &)) {
  return {[=](Node &node) {
            node.out(0).shape = Shape{rowCount(node)};
            node.out(1).shape = {rowCount(node), scoreCount(node)};
          },
          [](Node &node) {
            node.out().dtype =
                node.lengthOfAttr("classlabels_strings") > 0 ? DType::String : DType::Int64;
          }};
}

int64_t linearScoreCount(const Node &node) {
  int64_t classes = node.lengthOfAttr("intercepts");
  return classes == 0 || (classes == 1 && labelCount(node) == 2) ? labelCount(node) : classes;
}

/// Without probabilities, a kernel machine scores each pair of classes.
int64_t svmScoreCount(const Node &node) {
  int64_t classes = labelCount(node);
  if (node.lengthOfAttr("vectors_per_class") == 0 || node.lengthOfAttr("prob_a") > 0)
    return classes;
  return std::max<int64_t>(classes * (classes - 1) / 2, 2);
}

Inference regressor(llvm::StringRef targets) {
  return [=](Node &node) { node.out().shape = {rowCount(node), node.intAttr(targets, 1)}; };
}

void inferFeatureExtractor(Node &node) {
  Shape shape = node.shapeOfAtLeast(0, 1);
  shape.back() = product(node.shape(1));
  if (shape.size() == 1)
    shape.insert(shape.begin(), 1);
  node.out().shape = shape;
}

void typeMapped(Node &node) {
  if (std::optional<Fact> values = node.factAttr("values_tensor"))
    node.out().dtype = values->dtype;
  else if (node.hasAttr("values_floats"))
    node.out().dtype = DType::Float32;
  else if (node.hasAttr("values_strings") || node.hasAttr("values_int64s"))
    node.out().dtype = node.hasAttr("values_strings") ? DType::String : DType::Int64;
  else if (node.in(0).dtype != DType::Unknown)
    node.out().dtype = node.in(0).dtype == DType::String ? DType::Int64 : DType::String;
}

void inferOneHotEncoder(Node &node) {
  keepShape(node);
  node.out().shape->push_back(node.lengthOfAttr("cats_int64s") + node.lengthOfAttr("cats_strings"));
}

void inferFeatureVectorizer(Node &node) {
  Expr width = 0;
  for (int64_t columns : node.intsAttr("inputdimensions").value_or(llvm::ArrayRef<int64_t>()))
    width = width + columns;
  node.out().shape = {rowCount(node), width};
}

void inferDictVectorizer(Node &node) {
  node.out().dtype = node.in(0).dtype;
  node.out().shape = {1, node.lengthOfAttr("string_vocabulary") +
                             node.lengthOfAttr("int64_vocabulary")};
}

void inferCastMap(Node &node) {
  llvm::StringRef to = node.textAttr("cast_to", "TO_FLOAT");
  node.out().dtype = to == "TO_FLOAT"    ? DType::Float32
                     : to == "TO_STRING" ? DType::String
                                         : DType::Int64;
  node.out().shape = {1, node.textAttr("map_form") == "SPARSE" ? node.intAttr("max_map", 1)
                                                               : node.sizeFromValues(0)};
}

void inferZipMap(Node &node) {
  node.out().kind = Fact::MapSequence;
  node.out().dtype = DType::Float32;
  node.out().length = rowCount(node);
}

void inferTfIdf(Node &node) {
  if (node.lengthOfAttr("ngram_indexes") == 0)
    node.fail("has no `ngram_indexes`");
  Shape shape = node.shape(0).empty() ? Shape{1} : node.shape(0);
  shape.back() = Expr(*llvm::max_element(*node.intsAttr("ngram_indexes"))) + 1;
  node.out().shape = shape;
}

} // namespace

void addTabular(Registry &registry) {
  registry.add(mlDomain, "Binarizer Imputer Normalizer Scaler", {keepShape});
  registry.add(mlDomain, "CategoryMapper LabelEncoder", {keepShape, typeMapped});
  registry.add(mlDomain, "ArrayFeatureExtractor", {inferFeatureExtractor});
  registry.add(mlDomain, "OneHotEncoder", {inferOneHotEncoder});
  registry.add(mlDomain, "FeatureVectorizer", {inferFeatureVectorizer});
  registry.add(mlDomain, "DictVectorizer", {.shapes = inferDictVectorizer, .takesAnything = true});
  registry.add(mlDomain, "CastMap", {.shapes = inferCastMap, .takesAnything = true});
  registry.add(mlDomain, "ZipMap", {inferZipMap});
  registry.add(mlDomain, "LinearClassifier", classifier(linearScoreCount));
  registry.add(mlDomain, "SVMClassifier", classifier(svmScoreCount));
  registry.add(mlDomain, "TreeEnsembleClassifier", classifier(labelCount));
  registry.add(mlDomain, "LinearRegressor SVMRegressor", {regressor("targets")});
  registry.add(mlDomain, "TreeEnsemble TreeEnsembleRegressor", {regressor("n_targets")});
  registry.add(onnxDomain, "TfIdfVectorizer", {inferTfIdf});
  registry.add(ortDomain, "MurmurHash3", {keepShape, [](Node &node) {
                                            node.out().dtype = node.intAttr("positive", 1) != 0
                                                                   ? DType::UInt32
                                                                   : DType::Int32;
                                          }});
}

} // namespace tidy
