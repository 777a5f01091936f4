#include "fixits/python/Draft.h"

#include "llvm/ADT/SetVector.h"

namespace tidy::python {
namespace {

/// `total += term`, `total -= term` or `total = total + term`, as a whole statement.
struct Addition {
  const Node *statement;
  const Node *total;
  const Node *term;
  StringRef sign;

  static std::optional<Addition> of(const Node &statement) {
    const Node &change = statement[0];
    if (!statement.is(Kind::Statement) || !change[0].is(Kind::Name, Kind::Attribute))
      return std::nullopt;
    if (change.is(Kind::AugAssign) && isOneOf(change.word, {"+=", "-="}))
      return Addition{&statement, &change[0], &change[1], change.word.drop_back()};
    const Node &sum = change[1];
    if (change.is(Kind::Assign) && sum.is(Kind::Binary) && isOneOf(sum.word, {"+", "-"}) &&
        areSame(sum[0], change[0]))
      return Addition{&statement, &sum[0], &sum[1], sum.word};
    return std::nullopt;
  }
};

bool hasRead(const Program &program, const Node &node) {
  return findWithin(node, [&](const Node &part) { return tensorReadBy(program, part); });
}

bool isCount(const Draft &draft, const Node &number) {
  if (const source::Certain &value = draft.certain(number);
      value.isWhole() || (value.kind == source::Certain::Number && value.types.isOne()))
    return value.isWhole();
  const Element element = draft.valueOf(number).element;
  return element == Element::Bool || element == Element::Integer;
}

/// The term as a tensor; empty if it is more than arithmetic on reads.
std::string liftTerm(const Draft &draft, const Node &term, bool isNested) {
  const Program &program = draft.program;
  if (!hasRead(program, term)) {
    const Value &value = program.valueOf(term);
    return value.mayBeTensor() || value.is(Type::Array) ? ""
           : literalNumber(term)                        ? term.text.str()
                                                        : operand(term);
  }
  if (const Node *tensor = tensorReadBy(program, term)) {
    if (term.calleeName() == "bool")
      return "";
    return operand(*tensor) + (isCount(draft, term) ? ".long()" : ".detach().float()");
  }
  if (!term.is(Kind::Binary) || !isOneOf(term.word, {"+", "-", "*", "/"}))
    return "";
  const std::string left = liftTerm(draft, term[0], true);
  const std::string right = liftTerm(draft, term[1], true);
  if (left.empty() || right.empty())
    return "";
  const std::string text = fmt::format("{} {} {}", left, term.word, right);
  return isNested || isOneOf(term.word, {"+", "-"}) ? "(" + text + ")" : text;
}

/// The outermost block in the loop that holds the node and runs only now and then.
const Node *rareBlockAround(const Program &program, const Node &node, const Node &loop) {
  const Node *found = nullptr;
  for (const Node *part = &node; part != &loop; part = part->parent)
    if (const Node &guard = part->up(); guard.is(Kind::If) && &guard[1] == part &&
                                        program.valueOf(guard[0]).odds == Odds::RarelyTrue)
      found = part;
  return found;
}

/// Why something may see the total too early; empty if nothing can. Blocks that log it now and then
/// go into `loggers`.
std::string observerOf(const Draft &draft, const Addition &own, const Node &loop,
                       llvm::SmallSetVector<const Node *, 2> &loggers) {
  const StringRef name = own.total->word;
  if (!own.total->is(Kind::Name) || draft.scope.binderOf(name) != &draft.scope ||
      draft.scope.isClass())
    return "is no local variable, so other code may read it while the loop runs";
  if (findWithin(loop, [](const Node &call) {
        return call[0].is(Kind::Name) &&
               isOneOf(call.calleeName(), {"locals", "globals", "vars", "eval", "exec"});
      }))
    return "may be read by its name inside the loop";
  for (const Node *use : usesOf(draft.program, draft.scope, name)) {
    if (&draft.program.scopes.around(*use) != &draft.scope)
      return "is used by another function, which may read it while the loop runs";
    const std::optional<Addition> addition = Addition::of(statementOf(*use));
    if (!loop.contains(*use) ||
        (addition && addition->total->word == name && !addition->term->contains(*use)))
      continue;
    const Node *logger = rareBlockAround(draft.program, *use, loop);
    if (!logger || logger->contains(*own.statement))
      return "is used inside the loop";
    loggers.insert(logger);
  }
  return "";
}

/// Each addition to one total has a tensor of its own, so that their fixes are independent.
std::string nameFor(const Draft &draft, const Addition &addition) {
  int earlier = 0;
  forEachWithin(*draft.scope.node, [&](const Node &node) {
    const std::optional<Addition> other = Addition::of(node);
    earlier += other && node.begin < addition.statement->begin &&
               areSame(*other->total, *addition.total) && hasRead(draft.program, *other->term);
  });
  return draft.freshName(fmt::format("{}_on_device{}", addition.total->word,
                                     earlier > 0 ? std::to_string(earlier + 1) : ""));
}

} // namespace

Fix totalOnDevice(const Program &program, const Event &read) {
  const std::optional<Addition> addition = Addition::of(statementOf(*read.node));
  if (!addition || !tensorReadBy(program, *read.node) ||
      program.valueOf(*addition->total).mayBeTensor())
    return {};
  Draft draft(program, *read.node);
  const StringRef total = addition->total->text;
  const Node *loop =
      findAround(*read.node, [&](const Node &above) { return program.loopAt(above); });
  if (!loop)
    return draft.refuse(
        fmt::format("`{}` is no total over a loop of steps in this function", total));
  llvm::SmallSetVector<const Node *, 2> loggers;
  if (const std::string observer = observerOf(draft, *addition, *loop, loggers); !observer.empty())
    return draft.refuse(fmt::format("`{}` {}", total, observer));
  const std::string term = liftTerm(draft, *addition->term, false);
  if (term.empty() || !program.valueOf(*addition->total).is(Type::Number))
    return draft.refuse("the term is more than arithmetic on the value that is read");

  if (findWithin((*loop)[loop->is(Kind::For) ? 3 : 2],
                 [](const Node &part) { return part.is(Kind::Break, Kind::Continue); }))
    return draft.refuse("there is no one place after the loop for the read");
  const bool counts = isCount(draft, *addition->term);
  source::proveTotal(draft, draft.codeOf((*addition->statement)[0]), draft.codeOf(*loop), counts);

  const std::string name = nameFor(draft, *addition);
  const std::string flush =
      fmt::format("{} += {}({})", total, draft.builtin(counts ? "int" : "float"), name);
  draft.insertLineBefore(*loop, name + " = 0");
  draft.replace(*addition->statement, fmt::format("{0} = {0} {1} {2}", name, addition->sign, term));
  for (const Node *logger : loggers) {
    draft.insertLineBefore((*logger)[0], flush);
    draft.insertLineBefore((*logger)[0], name + " = 0");
  }
  draft.insertLineAfter(*loop, flush);
  return draft.finish(fmt::format("keep `{}` on the device, and read it {}after the loop", total,
                                  loggers.empty() ? "once " : "when it is logged and "),
                      Claim::Total);
}

} // namespace tidy::python
