#include "passes/graph/Describe.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

std::string labelOf(mlir::Operation *op) {
  if (auto node = dyn_cast_if_present<ir::NodeOp>(op))
    return node.getLabel().str();
  return op ? ir::nameOf(op->getResult(0)).str() : "";
}

/// `fallback` is the origin where free dimensions are all that is in the way.
SizeDescription describeCauses(const ShapeAnalysis &analysis, const Causes &causes,
                               std::string fallback) {
  for (const Cause *cause : causes)
    if (analysis.followsData(cause))
      return {SizeDescription::Data, labelOf(cause->node)};
  for (const Cause *cause : causes)
    if (cause->kind != Cause::InputSize)
      return {SizeDescription::Unknown, cause->node ? labelOf(cause->node) : cause->label};
  return {SizeDescription::Unknown, std::move(fallback)};
}

std::string sizeText(const ShapeAnalysis &analysis, Expr size) {
  if (analysis.symbols.isExpressible(size))
    return size.str();
  std::optional<Expr> bound = describeSize(analysis, size).max;
  return bound ? "≤" + bound->str() : "?";
}

} // namespace

SizeDescription describeSize(const ShapeAnalysis &analysis, Expr size) {
  const Symbols &symbols = analysis.symbols;
  if (symbols.isExpressible(size))
    return {size.isConstant() ? SizeDescription::Number : SizeDescription::Input};
  Causes causes;
  mlir::Operation *firstUse = nullptr;
  for (SymbolId symbol : size.symbols()) {
    causes.add(symbols.dependenceOf(symbol).causes);
    firstUse = firstUse ? firstUse : symbols.firstUse(symbol);
  }
  SizeDescription description = describeCauses(analysis, causes, labelOf(firstUse));
  if (description.kind == SizeDescription::Data)
    description.max = symbols.boundOf(size);
  return description;
}

SizeDescription describeRank(const ShapeAnalysis &analysis, const Fact &fact) {
  return describeCauses(analysis, fact.shapeCauses,
                        fact.shapeCauses.empty() ? "" : (*fact.shapeCauses.begin())->label);
}

std::string typeText(const ShapeAnalysis &analysis, const Fact &fact) {
  std::string text = nameOf(fact.dtype).str();
  if (fact.kind == Fact::Map || fact.kind == Fact::MapSequence) {
    text = fmt::format("map to {}", text);
  } else if (fact.shape) {
    auto sizes =
        llvm::map_to_vector(*fact.shape, [&](Expr size) { return sizeText(analysis, size); });
    text += "[" + llvm::join(sizes, ", ") + "]";
  } else {
    text += "[...]";
  }
  if (fact.kind == Fact::Sequence || fact.kind == Fact::MapSequence)
    text = fmt::format("sequence[{}] of {}", sizeText(analysis, fact.length), text);
  return fact.present ? "optional " + text : text;
}

std::string valueText(const ShapeAnalysis &analysis, mlir::Value value) {
  const Fact *fact = analysis.factOf(value);
  return fmt::format("`{}`: {}", ir::nameOf(value), fact ? typeText(analysis, *fact) : "undefined");
}

} // namespace tidy
