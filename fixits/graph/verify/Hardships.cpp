#include "fixits/graph/verify/Hardships.h"

#include <cfloat>
#include <cmath>

namespace tidy {
namespace {

/// An element, and where it lies in its array.
struct Element {
  double value;
  size_t index;
  size_t count;
  /// The size of the last axis.
  size_t width;
  /// The least real size of a padded dimension.
  int64_t length;
};

struct Hardship {
  llvm::StringRef description;
  enum Subject : uint8_t { Masks, FloatMasks, Floats, Integers } subject;
  double (*change)(const Element &);
};

constexpr double notANumber = NAN;
constexpr double infinity = INFINITY;

constexpr std::array<Hardship, 20> hardships = {{
    {"masks that start with zeros", Hardship::Masks,
     [](const Element &e) { return e.index % e.width < e.width / 2 ? 0. : 1.; }},
    {"an empty row in each mask", Hardship::Masks,
     [](const Element &e) { return e.index < e.width ? 0. : 1.; }},
    {"a row of each mask at the lowest float", Hardship::FloatMasks,
     [](const Element &e) { return e.index < e.width ? -FLT_MAX : 0.; }},
    {"masks of the lowest float and -inf", Hardship::FloatMasks,
     [](const Element &e) { return e.index % 3 == 1 ? -infinity : double{-FLT_MAX}; }},
    {"rows that are nearly equal", Hardship::Floats,
     [](const Element &e) { return static_cast<double>(e.index % e.width) + (e.value / 8); }},
    {"integers past the last real place", Hardship::Integers,
     [](const Element &e) { return static_cast<double>(e.length); }},
    {"only negative data", Hardship::Floats,
     [](const Element &e) { return -1 - std::abs(e.value); }},
    {"only positive data", Hardship::Floats,
     [](const Element &e) { return 1 + std::abs(e.value); }},
    {"one large element at the end of the data", Hardship::Floats,
     [](const Element &e) { return e.index + 1 == e.count ? 9 : -std::abs(e.value); }},
    {"data far below 0", Hardship::Floats, [](const Element &e) { return e.value - 200; }},
    {"zeros among the integers", Hardship::Integers,
     [](const Element &e) { return e.index % 2 == 0 ? 0 : e.value; }},
    {"small integers", Hardship::Integers, [](const Element &e) { return std::fmod(e.value, 8); }},
    {"negative integers", Hardship::Integers, [](const Element &e) { return -1 - e.value; }},
    {"integers at the last real place", Hardship::Integers,
     [](const Element &e) { return static_cast<double>(e.length - 1); }},
    {"ties in the data", Hardship::Floats, [](const Element &e) { return std::round(e.value); }},
    {"NaN at the start of the data", Hardship::Floats,
     [](const Element &e) { return e.index == 0 ? notANumber : e.value; }},
    {"NaN in the data", Hardship::Floats,
     [](const Element &e) { return e.index == e.count / 2 ? notANumber : e.value; }},
    {"NaN at the end of the data", Hardship::Floats,
     [](const Element &e) { return e.index + 1 == e.count ? notANumber : e.value; }},
    {"inf in the data", Hardship::Floats,
     [](const Element &e) { return e.index + 1 == e.count ? infinity : e.value; }},
    {"-inf in the data", Hardship::Floats,
     [](const Element &e) { return e.index == e.count / 2 ? -infinity : e.value; }},
}};

bool appliesTo(const Hardship &hardship, llvm::StringRef name, DType dtype) {
  const bool isMask =
      dtype == DType::Bool || (isNamedAsMask(name) && (isReal(dtype) || isIntegral(dtype)));
  if (hardship.subject == Hardship::Floats)
    return isReal(dtype) && !isMask;
  if (hardship.subject == Hardship::Integers)
    return isIntegral(dtype) && !isMask;
  return isMask && (hardship.subject == Hardship::Masks || isReal(dtype));
}

} // namespace

std::vector<HardInputs> hardVariantsOf(const Arrays &inputs, const Lengths &lengths,
                                       const ShapeAnalysis &model) {
  std::optional<int64_t> length;
  for (const InputDimension &dimension : model.dimensions)
    if (dimension.paddedTo > 0)
      length = std::min(length.value_or(INT64_MAX), lengths.at(*dimension.size.symbol()));

  std::vector<HardInputs> variants;
  for (const Hardship &hardship : hardships) {
    HardInputs variant{hardship.description, inputs};
    bool isChanged = false;
    for (mlir::Value input : ir::GraphOp(model.graph).getArguments()) {
      const std::string name = ir::nameOf(input).str();
      Array &array = variant.inputs.at(name);
      if (!appliesTo(hardship, name, array.dtype) || model.factOf(input)->dependence.isConstant())
        continue;
      const size_t width = array.shape.empty() ? 1 : array.shape.back();
      for (size_t index = 0; index < array.count(); ++index)
        array.set(index, hardship.change(
                             {array.at(index), index, array.count(), width, length.value_or(2)}));
      isChanged |= array.bytes != inputs.at(name).bytes;
    }
    if (isChanged)
      variants.push_back(std::move(variant));
  }
  return variants;
}

} // namespace tidy
