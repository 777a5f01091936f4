#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"
#include "passes/source/library/Dynamo.h"
#include "passes/source/library/Words.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

bool callsOwnCode(const Analysis &analysis, const Node &call) {
  const Node &callee = call[0];
  return call.is(Kind::Call) && ((callee.is(Kind::Attribute) && callee[0].word() == "self") ||
                                 analysis.unit.definitionOf(analysis.unit.variableOf(callee)));
}

} // namespace

bool onlyLogs(const Analysis &analysis, const Node &statement) {
  const Node &call = statement[0];
  if (!statement.is(Kind::Statement) || statement.count != 1 || !call.is(Kind::Call))
    return false;
  const Probe *probe = probeOf(analysis.unit.certainPathOf(call[0]));
  const Occurrence *event = analysis.find(Event::Break, call);
  return (FixBuilder::callsBuiltin(call, {"print"}) && !call.argument(-1, "file").exists()) ||
         (event && event->name == "logger-method") ||
         (probe && probe->group == "logging" && probe->what == probeOf("builtins.print")->what) ||
         (among<"logs">(call.calleeName()) && among<"loggers">(call[0][0].lastName()));
}

Fix guardLogging(const Analysis &analysis, const Node &node) {
  const Node *first = &statementOf(node);
  if (!onlyLogs(analysis, *first))
    return {};
  // Messages in a row share one guard.
  while (onlyLogs(analysis, neighbourOf(*first, -1)))
    --first;
  FixBuilder fix(analysis, *first);
  SmallVector<std::string> lines;
  const Node *last = first;
  for (const Node *next = first; onlyLogs(analysis, *next); next = &neighbourOf(*next, 1)) {
    last = next;
    lines.push_back(fix.passage(*next));
    for (const Node &argument : (*next)[0].children().drop_front())
      if (const Node *effect = findWithin(argument, [&](const Node &part) {
            const std::optional<TensorCall> call = analysis.tensorCallAt(part);
            return part.is(Kind::Assign, Kind::Yield) ||
                   (call && (call->isInPlace || call->has(Trait::Random))) ||
                   (part.is(Kind::Call) && fix.guessOf(part).runsModel) ||
                   isOneOf(part.calleeName(), {"next", "pop"}) || callsOwnCode(analysis, part);
          }))
        return fix.refuse(
            fmt::format("`{}` may have an effect besides the message", effect->text()));
  }
  if (findAround(*first, [](const Node &above) {
        return above.is(Kind::If) && above[0].text().contains("is_compiling");
      }))
    return {};
  if (!analysis.unit.imports("torch"))
    return fix.refuse("the file would have to import torch");
  fix.risk("compiled code no longer writes the message, or evaluates its arguments");
  fix.replaceStatements(
      *first, *last,
      fix.under(fix.spelled("not $compiler.is_compiling()"), llvm::join(lines, "\n")));
  return fix.finish("write the message only in code that is not compiled");
}

} // namespace tidy::source
