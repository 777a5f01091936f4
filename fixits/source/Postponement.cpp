#include "fixits/source/Postponement.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

bool isItemByKey(const Node &node) {
  return node.is(Kind::Subscript) && node.count == 2 && node[1].is(Kind::String) &&
         node[1].count == 0;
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

/// The blocks that may run once an exception has left the body of a `try`.
SmallVector<const Node *> blocksAfterException(const Node &attempt) {
  SmallVector<const Node *> blocks;
  for (const Node &part : attempt.children().drop_front())
    if (part.is(Kind::Handler))
      blocks.push_back(&part.last());
    else if (part.is(Kind::Block) && &part == &attempt.last()) {
      const Node *before = &part - 1;
      before -= before->exists() ? 0 : 1;
      if (StringRef(before->end(), part.start - before->end()).contains("finally") ||
          part.text().starts_with("finally"))
        blocks.push_back(&part);
    }
  return blocks;
}

} // namespace

Postponement::Postponement(FixBuilder &fix, const Node &holder, const Node &change,
                           NodeTest commutes)
    : fix(fix), holder(holder),
      root(isItemByKey(holder) && !fix.analysis.isCxx() ? holder[0] : holder),
      variable(root.is(Kind::Name) ? fix.unit.variableOf(root) : nullptr) {
  const Node *steps = findAround(
      change, [&](const Node &above) { return fix.analysis.find(Event::StepLoop, above); });
  auto declares = [&](const Node &code) {
    return variable && variable->first && variable->first->up().has(Declares) &&
           code.contains(*variable->first);
  };
  std::string refusal = "is no total over a loop of steps in this function";
  if (steps && !declares(*steps)) {
    loop = steps;
    refusal = observer(change, commutes);
  }
  // Over the parameters, say, one read at the end takes the place of many. A list would be read
  // item by item all the same.
  if (const Node *inner = findAround(change, std::mem_fn(&Node::isLoop));
      !refusal.empty() && inner && inner != steps && !declares(*inner) && !change.is(Kind::Call)) {
    loop = inner;
    loggers.clear();
    isWithinStep = observer(change, commutes).empty();
    refusal = isWithinStep ? "" : refusal;
  }
  if (!refusal.empty())
    refusal = fmt::format("`{}` {}", holder.text(), refusal);
  else if (loop->up().has(Implicit) ||
           findWithin(*loop, [](const Node &part) { return part.word() == "goto"; }) ||
           findWithin((*loop)[loop->is(Kind::For) ? 3 : 2],
                      [](const Node &part) { return part.is(Kind::Break, Kind::Continue); }))
    refusal = "there is no one place after the loop for the read";
  else if (findAround(*loop, [](const Node &above) {
             return above.is(Kind::With) && llvm::any_of(above.children(), [](const Node &item) {
                      return item.calleeName() == "suppress";
                    });
           }))
    refusal = "`suppress` may end the loop early, and skip the read";
  if (!refusal.empty()) {
    fix.refuse(refusal);
    loop = nullptr;
    return;
  }
  findAround(*loop, [&](const Node &above) {
    // In C++, a handler cannot see what its `try` declares.
    if (above.is(Kind::Try) && above[0].contains(*loop) &&
        !(fix.analysis.isCxx() && above.contains(*variable->first)))
      catchers.push_back(&above);
    return false;
  });
}

/// Why something may see the holder too early; empty if nothing can. Blocks that log it now and
/// then go into `loggers`.
std::string Postponement::observer(const Node &change, NodeTest commutes) {
  if (!variable || !variable->first || &fix.unit.scopeOf(*variable) != &fix.scope ||
      fix.scope.isClass() || variable->exposure.starts_with("is a reference"))
    return "is no local variable, so other code may read it while the loop runs";
  if (findWithin(*loop, [](const Node &call) {
        return FixBuilder::callsBuiltin(call, {"locals", "globals", "vars", "eval", "exec"});
      }))
    return "may be read by its name inside the loop";
  // Unlike a number, a list or a dict can be reached by another name.
  const bool isObject = &root != &holder || change.is(Kind::Call);
  for (const Node *use : fix.usesOf(*variable)) {
    if (&fix.unit.around(*use) != &fix.scope)
      return "is used by another function, which may read it while the loop runs";
    // A function that takes a constant reference may not keep it, which makes the fix only unsafe.
    if ((use->has(Impure) || (use->has(ByReference) && use->up().has(Declares))) &&
        use->start < loop->end())
      return "escapes by reference, so other code may read it while the loop runs";
    const Node &place = &root != &holder && isItemByKey(use->up()) ? use->up() : *use;
    if ((&place != use && place[1].word() != holder[1].word()) || &place == &holder ||
        commutes(place))
      continue;
    if (const std::string seen = observerAt(*use, change); !seen.empty())
      return seen;
    const Node &object = change.is(Kind::Call) ? place : *use;
    if (!isObject || use->start >= loop->start || object.up().is(Kind::Attribute, Kind::Subscript))
      continue;
    if (isTarget(object)) {
      if (!assignedTo(object).is(Kind::Call, Kind::Dict, Kind::List, Kind::Comprehension))
        return "comes from other code, which may read it while the loop runs";
      continue;
    }
    const Node &statement = statementOf(*use);
    const Variable *alias = statement[0].is(Kind::Assign) ? fix.localOf(statement[0][0]) : nullptr;
    if (!alias)
      return "is given to other code, which may read it while the loop runs";
    for (const Node *other : fix.usesOf(*alias))
      if (const std::string seen = observerAt(*other, change); !seen.empty())
        return seen;
  }
  return "";
}

std::string Postponement::observerAt(const Node &use, const Node &change) {
  if (!loop->contains(use))
    return "";
  const Node *logger = rareBlockAround(fix, use, *loop);
  if (!logger || logger->contains(change))
    return "is used inside the loop";
  loggers.insert(logger);
  return "";
}

std::string Postponement::nameFor(StringRef snakeSuffix, StringRef camelSuffix, int earlier) const {
  std::string name = root.word().str();
  if (&root != &holder) {
    name += '_';
    for (const char c : holder[1].word())
      name += llvm::isAlnum(c) ? c : '_';
  }
  const bool isCamel = !StringRef(name).contains('_') && llvm::any_of(name, llvm::isUpper);
  return fix.freshName(fmt::format("{}{}{}", name, isCamel ? camelSuffix : snakeSuffix,
                                   earlier > 0 ? std::to_string(earlier + 1) : ""));
}

void Postponement::write(const std::string &make, const std::string &flush,
                         const std::string &reset, const std::string &isPending) {
  auto insertFirstIn = [&](const Node &block, const std::string &lines) {
    fix.insertLineBefore(block[0], fix.laidOut(lines, block[0]));
  };
  const std::string both = flush + "\n" + reset;
  fix.insertLineBefore(start(), make);
  for (const Node *logger : loggers)
    insertFirstIn(*logger, both);
  fix.insertLineAfter(*loop, fix.laidOut(catchers.empty() ? flush : both, *loop));
  for (const Node *attempt : catchers)
    for (const Node *block : blocksAfterException(*attempt)) {
      const bool isBound =
          fix.analysis.isCxx() || (&root == &holder && fix.isBoundAt(*variable, *attempt));
      const std::string lines = fix.under(isBound ? "" : isPending, both);
      if (block->count > 0)
        insertFirstIn(*block, lines);
      else
        fix.replace(block->start, *block,
                    fix.laidOut(fmt::format("{{\n{}\n}}", fix.indented(lines)), *attempt));
    }
}

} // namespace tidy::source
