#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

/// The other operand of the operator that holds this one.
const Node &partnerOf(const Node &factor) {
  return factor.up()[&factor.up()[0] == &factor ? 1 : 0];
}

} // namespace

Fix unblend(const Analysis &analysis, const Occurrence &blend) {
  const Node &sum = *blend.at;
  const Node &weight = *blend.about;
  FixBuilder fix(analysis, sum);
  const Node &rest = partnerOf(weight.up());
  const bool startsWithComplement =
      rest[0].is(Kind::Binary, Kind::Unary) && areSame(rest[0].last(), weight);
  fix.requirePure(weight);
  std::string condition = fix.text(weight);
  if (const std::optional<TensorCall> cast = analysis.tensorCallAt(weight);
      cast && fix.guessOf(cast->operand(0)).element == Element::Bool &&
      isOneOf(cast->name, {"float", "half", "double", "long", "int", "type_as", "type", "toType"}))
    condition = fix.text(cast->operand(0));
  else if (fix.guessOf(weight).element != Element::Bool)
    condition = fix.spelled(fix.spelling.isNotZero, fix.operand(weight));
  fix.risk("a NaN or Inf on the side that is not chosen no longer shows, and the weight's type no "
           "longer promotes the result");
  fix.replace(sum, fix.spelled("$where({}, {}, {})", condition, fix.text(partnerOf(weight)),
                               fix.text(rest[startsWithComplement ? 1 : 0])));
  return fix.finish("select with `where`");
}

} // namespace tidy::source
