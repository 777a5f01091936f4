#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

bool isSizes(const FixBuilder &fix, const Node &node) {
  const Node &value = fix.valueOf(node);
  if (value.is(Kind::Subscript))
    return value.count == 2 && value[1].is(Kind::Slice) && isSizes(fix, value[0]);
  return (value.is(Kind::Attribute) && value.word() == "shape") ||
         (value.calleeName() == "size" && value.count == 1) ||
         (value.is(Kind::List, Kind::Tuple) &&
          llvm::all_of(value.children(), [&](const Node &each) {
            return fix.guessOf(each).is(Type::Number) && !fix.guessOf(each).isData;
          }));
}

bool isWholeNumber(const FixBuilder &fix, const Node &node) {
  if (node.is(Kind::Binary))
    return isOneOf(node.word(), {"+", "-", "*", "//"}) && isWholeNumber(fix, node[0]) &&
           isWholeNumber(fix, node[1]);
  return fix.certain(node).isWhole() || (node.is(Kind::Attribute) && node.word() == "ndim") ||
         (node.is(Kind::Subscript) && !node[1].is(Kind::Slice) && isSizes(fix, node[0])) ||
         (fix.guessOf(node).is(Type::Number) && fix.guessOf(node).element == Element::Integer);
}

/// The operand of `np.prod(x)`, `torch.prod(x)` or `x.prod()`, without a `tensor` around it.
const Node &factorsOf(const FixBuilder &fix, const Node &call) {
  if (call.calleeName() != "prod")
    return absent();
  const bool isFunction = isOneOf(fix.unit.certainPathOf(call[0]), {"numpy.prod", "torch.prod"});
  if (call.count != (isFunction ? 2U : 1U))
    return absent();
  const Node &operand = isFunction ? call[1] : call[0][0];
  const bool isWrapped = operand.count == 2 && isOneOf(fix.unit.certainPathOf(operand[0]),
                                                       {"torch.tensor", "numpy.array"});
  return isWrapped ? operand[1] : operand;
}

std::string inPython(FixBuilder &fix, const Node &read, const Node &made) {
  const std::string path = made.is(Kind::Call) ? fix.unit.certainPathOf(made[0]) : "";
  if (read.calleeName() == "tolist") {
    SmallVector<std::string> bounds;
    for (const Node &bound : made.children().drop_front(made.count > 0 ? 1 : 0))
      bounds.push_back(isWholeNumber(fix, bound) ? fix.text(bound) : "");
    if (!isOneOf(path, {"torch.arange", "numpy.arange"}) || llvm::is_contained(bounds, ""))
      return "";
    fix.risk("bounds in the wrong order now give an empty list, and no error");
    return fix.spelled("@list(@range({}))", llvm::join(bounds, ", "));
  }
  std::string number;
  if (const Node &factors = factorsOf(fix, made);
      factors.exists() && (isSizes(fix, factors) || fix.guessOf(factors).is(Type::Container))) {
    fix.risk("the factors must be a flat list of numbers");
    number = fmt::format("{}({})", fix.spell("math", "prod"), fix.text(factors));
  } else if (isUnder(path, "numpy") && made.count == 2 && fix.guessOf(made[1]).is(Type::Number) &&
             isOneOf(lastPartOf(path), {"ceil", "floor", "sqrt", "log", "log2", "exp"}) &&
             read.calleeName() != "item") {
    fix.risk("`math` raises an error where NumPy gave NaN or Inf, and may round differently");
    number = fmt::format("{}({})", fix.spell("math", lastPartOf(path)), fix.text(made[1]));
  }
  return number.empty() || read.calleeName() == "item"
             ? number
             : fmt::format("{}({})", read.calleeName(), number);
}

} // namespace

Fix computeInPython(const Analysis &analysis, const Node &read) {
  const bool isMethod = isOneOf(read.calleeName(), {"item", "tolist"}) && read.count == 1;
  if (analysis.isCxx() ||
      !(isMethod || (FixBuilder::callsBuiltin(read, {"int", "float"}) && read.count == 2)))
    return {};
  FixBuilder fix(analysis, read);
  const std::string text = inPython(fix, read, isMethod ? read[0][0] : read[1]);
  if (text.empty())
    return {};
  fix.replace(read, text);
  return fix.finish("work it out in plain Python");
}

} // namespace tidy::source
