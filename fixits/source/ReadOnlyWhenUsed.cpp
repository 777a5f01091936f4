#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {

Fix readOnlyWhenUsed(const Analysis &analysis, const Occurrence &read) {
  FixBuilder fix(analysis, *read.at);
  const Node &statement = statementOf(*read.at);
  const Node &assignment = statement[0];
  const Node &name = assignment[0];
  const Node &value = assignment[1];
  const Variable *variable = name.is(Kind::Name) ? fix.unit.variableOf(name) : nullptr;
  if (!assignment.is(Kind::Assign) || statement.count != 1 || !variable ||
      !runsWithItsStatement(*read.at) || !fix.guessOf(value).is(Type::Number) ||
      &fix.unit.scopeOf(*variable) != &fix.scope ||
      (analysis.isCxx() && !(assignment.has(Declares) && name.isDeclaredNumber())))
    return {};
  int distance = 1;
  while (neighbourOf(statement, distance).exists() &&
         !mentions(neighbourOf(statement, distance), name))
    ++distance;
  const Node &guard = neighbourOf(statement, distance);
  if (!guard.is(Kind::If) || fix.guessOf(guard[0]).odds != Odds::RarelyTrue ||
      guard[1].has(Implicit) || !llvm::all_of(fix.usesOf(*variable), [&](const Node *use) {
        return use == &name || guard[1].contains(*use);
      }))
    return {};

  fix.requirePure(value);
  fix.requirePure(guard[0]);
  for (const Node &other : ArrayRef(&statement + 1, &guard))
    forEachWithin(value, [&](const Node &input) {
      const Variable *named = input.is(Kind::Name) ? fix.unit.variableOf(input) : nullptr;
      if (named && named->imported.empty() && mentions(other, input) &&
          other[0].calleeName() != "backward")
        fix.refuse(fmt::format("`{}` may change before the branch", input.word()));
    });
  proveMovedRead(fix, fix.codeOf(assignment), fix.codeOf(guard[0]));
  fix.insertLineBefore(guard[1][0], fix.text(statement));
  fix.remove(statement);
  return fix.finish(fmt::format("read `{}` inside the branch that uses it", name.word()),
                    Claim::MovedRead);
}

} // namespace tidy::source
