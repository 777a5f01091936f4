#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

/// `total += term`, `total -= term` or `total = total + term`, as a whole statement.
struct Addition {
  const Node *change;
  const Node *total;
  const Node *term;
  StringRef sign;

  static std::optional<Addition> of(const Node &statement) {
    const Node &change = statement[0];
    if (!statement.is(Kind::Statement) || !change[0].is(Kind::Name, Kind::Attribute) ||
        change.has(Declares) || change.has(Impure))
      return std::nullopt;
    if (change.is(Kind::AugAssign) && isOneOf(change.word(), {"+", "-"}))
      return Addition{&change, &change[0], &change[1], change.word()};
    const Node &sum = change[1];
    if (change.is(Kind::Assign) && sum.is(Kind::Binary) && isOneOf(sum.word(), {"+", "-"}) &&
        areSame(sum[0], change[0]))
      return Addition{&change, &sum[0], &sum[1], sum.word()};
    return std::nullopt;
  }
};

bool hasRead(const Analysis &analysis, const Node &node) {
  return findWithin(node, [&](const Node &part) { return analysis.tensorReadBy(part); });
}

bool isCount(const FixBuilder &fix, const Node &number) {
  if (const Certain &value = fix.certain(number);
      value.isWhole() || (value.kind == Certain::Number && value.types.isOne()))
    return value.isWhole();
  const Element element = fix.guessOf(number).element;
  return element == Element::Bool || element == Element::Integer;
}

/// The term as a tensor; empty if it is more than arithmetic on reads.
std::string liftTerm(FixBuilder &fix, const Node &term, bool isNested) {
  const Spelling &spelling = fix.spelling;
  if (!hasRead(fix.analysis, term))
    return fix.guessOf(term).mayBeTensor() || fix.guessOf(term).is(Type::Array) ? ""
                                                                                : fix.scalar(term);
  if (const Node *tensor = fix.analysis.tensorReadBy(term)) {
    const std::string text = fix.operand(*tensor);
    if (term.calleeName() == "bool")
      return "";
    if (!isCount(fix, term))
      return fix.spelled(spelling.toFloat, text + ".detach()");
    const bool tests = term.declared == Declared::Bool && fix.certain(*tensor).types != DType::Bool;
    return fix.spelled(spelling.toLong, tests ? fix.spelled(spelling.isNotZero, text) : text);
  }
  if (term.is(Kind::Convert)) {
    const bool keepsValue =
        term.declared >= Declared::Float ||
        (term.declared == Declared::Integer && term[0].declared <= Declared::Integer);
    return keepsValue ? liftTerm(fix, term[0], isNested) : "";
  }
  if (!term.is(Kind::Binary) || !isOneOf(term.word(), {"+", "-", "*", "/"}))
    return "";
  const std::string left = liftTerm(fix, term[0], true);
  const std::string right = liftTerm(fix, term[1], true);
  if (left.empty() || right.empty())
    return "";
  const std::string text = fmt::format("{} {} {}", left, term.word(), right);
  return isNested || isOneOf(term.word(), {"+", "-"}) ? "(" + text + ")" : text;
}

/// The outermost block in the loop that holds the node and runs only now and then.
const Node *rareBlockAround(const FixBuilder &fix, const Node &node, const Node &loop) {
  const Node *found = nullptr;
  for (const Node *part = &node; part != &loop; part = &part->up())
    if (const Node &guard = part->up(); guard.is(Kind::If) && &guard[1] == part &&
                                        !part->has(Implicit) &&
                                        fix.guessOf(guard[0]).odds == Odds::RarelyTrue)
      found = part;
  return found;
}

/// Why something may see the total too early; empty if nothing can. Blocks that log it now and then
/// go into `loggers`.
std::string observerOf(const FixBuilder &fix, const Addition &own, const Node &loop,
                       llvm::SmallSetVector<const Node *, 2> &loggers) {
  const Variable *total = own.total->is(Kind::Name) ? fix.unit.variableOf(*own.total) : nullptr;
  if (!total || &fix.unit.scopeOf(*total) != &fix.scope || fix.scope.isClass() ||
      total->exposure.starts_with("is a reference"))
    return "is no local variable, so other code may read it while the loop runs";
  if (findWithin(loop, [](const Node &call) {
        return call[0].is(Kind::Name) && call[0].link == 0 &&
               isOneOf(call.calleeName(), {"locals", "globals", "vars", "eval", "exec"});
      }))
    return "may be read by its name inside the loop";
  for (const Node *use : fix.usesOf(*total)) {
    if (&fix.unit.around(*use) != &fix.scope)
      return "is used by another function, which may read it while the loop runs";
    // A function that takes a constant reference may not keep it, which makes the fix only unsafe.
    if ((use->has(Impure) || (use->has(ByReference) && use->up().has(Declares))) &&
        use->start < loop.end())
      return "escapes by reference, so other code may read it while the loop runs";
    const std::optional<Addition> addition = Addition::of(statementOf(*use));
    if (!loop.contains(*use) ||
        (addition && areSame(*addition->total, *use) && !addition->term->contains(*use)))
      continue;
    const Node *logger = rareBlockAround(fix, *use, loop);
    if (!logger || logger->contains(*own.change))
      return "is used inside the loop";
    loggers.insert(logger);
  }
  return "";
}

/// Each addition to one total has a tensor of its own, so that their fixes are independent.
std::string nameFor(const FixBuilder &fix, const Addition &addition) {
  const StringRef name = addition.total->word();
  int earlier = 0;
  forEachWithin(*fix.scope.node, [&](const Node &node) {
    const std::optional<Addition> other = Addition::of(node);
    earlier += other && node.start < addition.change->start && other->total->word() == name &&
               hasRead(fix.analysis, *other->term);
  });
  const bool isCamel = !name.contains('_') && llvm::any_of(name, llvm::isUpper);
  return fix.freshName(fmt::format("{}{}{}", name, isCamel ? "OnDevice" : "_on_device",
                                   earlier > 0 ? std::to_string(earlier + 1) : ""));
}

} // namespace

Fix totalOnDevice(const Analysis &analysis, const Occurrence &read) {
  const std::optional<Addition> addition = Addition::of(statementOf(*read.at));
  if (!addition || !analysis.tensorReadBy(*read.at) ||
      analysis.guessOf(*addition->total).mayBeTensor())
    return {};
  FixBuilder fix(analysis, *read.at);
  const Spelling &spelling = fix.spelling;
  const std::string total = fix.text(*addition->total);
  const Node *loop = findAround(
      *read.at, [&](const Node &above) { return analysis.find(Event::StepLoop, above); });
  const Variable *variable = fix.unit.variableOf(*addition->total);
  if (!loop || (variable && variable->first && variable->first->up().has(Declares) &&
                loop->contains(*variable->first)))
    return fix.refuse(fmt::format("`{}` is no total over a loop of steps in this function", total));
  llvm::SmallSetVector<const Node *, 2> loggers;
  if (const std::string observer = observerOf(fix, *addition, *loop, loggers); !observer.empty())
    return fix.refuse(fmt::format("`{}` {}", total, observer));
  const std::string term = liftTerm(fix, *addition->term, false);
  const bool counts = isCount(fix, *addition->term);
  const Declared type = addition->total->declared;
  if (term.empty() || !fix.guessOf(*addition->total).is(Type::Number) || type == Declared::Bool ||
      (type == Declared::Integer && !counts))
    return fix.refuse("the term is more than arithmetic on the value that is read");
  if (loop->up().has(Implicit) ||
      findWithin(*loop, [](const Node &part) { return part.word() == "goto"; }) ||
      findWithin((*loop)[loop->is(Kind::For) ? 3 : 2],
                 [](const Node &part) { return part.is(Kind::Break, Kind::Continue); }))
    return fix.refuse("there is no one place after the loop for the read");
  proveTotal(fix, fix.codeOf(*addition->change), fix.codeOf(*loop), counts);

  const std::string name = nameFor(fix, *addition);
  const std::string flush = fmt::format("{} += {}{}", total,
                                        fix.spelled(counts                    ? spelling.readCount
                                                    : type == Declared::Float ? spelling.readFloat
                                                                              : spelling.readDouble,
                                                    name),
                                        spelling.statementEnd);
  fix.insertLineBefore(*loop, fix.spelled(counts ? spelling.newCount : spelling.newSum, name));
  fix.replace(*addition->change, fmt::format("{0} = {0} {1} {2}", name, addition->sign, term));
  for (const Node *logger : loggers) {
    fix.insertLineBefore((*logger)[0], flush);
    fix.insertLineBefore((*logger)[0], fix.spelled(spelling.zeroAgain, name));
  }
  fix.insertLineAfter(*loop, flush);
  return fix.finish(fmt::format("keep `{}` on the device, and read it {}after the loop", total,
                                loggers.empty() ? "once " : "when it is logged and "),
                    Claim::Total);
}

} // namespace tidy::source
