#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

/// Whether a value is drawn evenly from between 0 and 1, and is one number.
bool isUnitDraw(const FixBuilder &fix, const Node &draw) {
  if (const Variable *variable = fix.localOf(draw))
    return llvm::all_of(fix.usesOf(*variable), [&](const Node *use) {
      return !isTarget(*use) ||
             (assignedTo(*use).is(Kind::Call) && isUnitDraw(fix, assignedTo(*use)));
    });
  const std::string path = fix.unit.certainPathOf(draw[0]);
  if (!draw.is(Kind::Call))
    return false;
  if (path == "torch.rand")
    return literalNumber(draw[1]) == 1 ||
           (draw[1].is(Kind::List, Kind::Tuple) && draw[1].count == 0);
  return (isOneOf(path, {"numpy.random.rand", "numpy.random.random"}) && draw.count == 1) ||
         (path == "numpy.random.uniform" && draw.count == 3 && literalNumber(draw[1]) == 0 &&
          literalNumber(draw[2]) == 1);
}

/// `draw < rate` or `draw > rate`, in the condition or in what is assigned to a flag in it.
const Node *comparisonWithRate(const FixBuilder &fix, const Node &condition, int depth = 2) {
  if (condition.is(Kind::Compare))
    return condition.count == 2 && isOneOf(condition.word(), {"<", ">", ">="}) &&
                   isUnitDraw(fix, condition[0]) && condition[1].is(Kind::Name, Kind::Attribute) &&
                   !fix.guessOf(condition[1]).is(Type::Tensor)
               ? &condition
               : nullptr;
  if (const Variable *flag = depth > 0 ? fix.localOf(condition) : nullptr)
    for (const Node *use : fix.usesOf(*flag))
      if (const Node *found = comparisonWithRate(fix, assignedTo(*use), depth - 1))
        return found;
  if (condition.is(Kind::Not, Kind::Boolean, Kind::Conditional))
    for (const Node &part : condition.children())
      if (const Node *found = comparisonWithRate(fix, part, depth))
        return found;
  return nullptr;
}

} // namespace

Fix testRateFirst(const Analysis &analysis, const Node &condition) {
  FixBuilder fix(analysis, condition);
  const Node *comparison = comparisonWithRate(fix, condition);
  if (!comparison)
    return {};
  const Node &rate = (*comparison)[1];
  if (findAround(*comparison, [&](const Node &above) {
        return above.is(Kind::If, Kind::Boolean, Kind::Conditional) &&
               findWithin(above[0], [&](const Node &test) {
                 return test.is(Kind::Compare) && areSame(test[0], rate) &&
                        literalNumber(test[1]) == 0;
               });
      }))
    return fix.refuse("the draw decides what runs, and running it anyway would shift later draws");
  const bool drops = comparison->word() == "<";
  fix.risk(fmt::format("`{}` must be a number, and the break stays where it is above 0{}",
                       rate.text(),
                       comparison->word() == ">" ? "; a draw of exactly 0 no longer counts" : ""));
  const std::string text =
      fmt::format("{} {} {}", fix.text(rate), drops ? "> 0 and" : "<= 0 or", fix.text(*comparison));
  const bool isAlone = !comparison->up().is(Kind::Not, Kind::Boolean) ||
                       (comparison->up().word() == (drops ? "and" : "or"));
  fix.replace(*comparison, isAlone ? text : "(" + text + ")");
  return fix.finish(fmt::format("leave the draw untested where `{}` is 0", rate.text()));
}

} // namespace tidy::source
