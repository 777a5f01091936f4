#include "fixits/source/Conditions.h"
#include "fixits/source/Rewrites.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

/// A string of Python with its fields left as they are written, since formatting one is a read.
std::string withoutFormatting(FixBuilder &fix, const Node &string) {
  SmallVector<std::pair<const Node *, std::string>> fields;
  for (const Node &field : string.children()) {
    std::string text = field.text().str();
    std::erase_if(text, [](char c) { return StringRef("\"'\\\n").contains(c); });
    fields.emplace_back(&field, text);
  }
  std::string result;
  char quote = 0;
  bool isEscaped = false;
  for (const char c : fix.textWith(string, fields)) {
    if (quote != 0 || (c != 'f' && c != 'F'))
      result += c;
    if (!isEscaped && (c == '"' || c == '\'') && (quote == 0 || quote == c))
      quote = quote == 0 ? c : '\0';
    isEscaped = !isEscaped && c == '\\';
  }
  return result;
}

/// The first literal of a message, as a further argument; or nothing.
std::string messageFrom(FixBuilder &fix, const Node &failure) {
  const Node *literal = findWithin(failure, [](const Node &part) {
    return part.is(Kind::String) && !part.has(InMacro) && !part.word().empty() &&
           !part.up().is(Kind::Subscript);
  });
  if (!literal)
    return "";
  return ", " +
         fix.passage(literal->count == 0 ? fix.text(*literal) : withoutFormatting(fix, *literal),
                     statementOf(*literal));
}

/// Writes a check again, so that the host tests only what it knows.
class CheckWriter {
public:
  CheckWriter(FixBuilder &fix, const Node &check, Purpose purpose)
      : fix(fix), check(check), purpose(purpose) {}

  bool asserts = false;

  /// `onHost` writes what happens where a clause that the host knows makes the check fail.
  std::string assertion(Clause fails, const std::string &message,
                        llvm::function_ref<std::string(Clause)> onHost) {
    asserts = true;
    SmallVector<Clause> ways = anyOf(fails);
    if (llvm::all_of(ways, [&](Clause way) {
          return llvm::all_of(allOf(way), [&](Clause each) { return testsData(fix, *each.node); });
        }))
      ways = {fails};
    SmallVector<std::string> lines;
    for (const Clause way : ways) {
      if (!testsData(fix, *way.node)) {
        lines.push_back(onHost(way));
        continue;
      }
      const SplitTest split = splitTest(fix, way, TestUse::Checks, /*isNegated=*/true);
      if (split.test.empty())
        fix.refuse(notAPlainTest);
      lines.push_back(fix.under(
          fix.passage(split.guard, check),
          fix.spelled(fix.spelling.assertAsync, fix.passage(split.test, check), message)));
    }
    return llvm::join(lines, "\n");
  }

  /// What stands for `if (condition) arm`; empty if the arm does more than raise or log.
  std::string arm(const Node &code) {
    const Clause fails{&check[0]};
    // The host's test inside goes first.
    if (const Node &inner = code.is(Kind::Block) && code.count == 1 ? code[0] : code;
        inner.is(Kind::If)) {
      if (testsData(fix, inner[0]) || inner[3].exists() ||
          llvm::any_of(allOf(fails), [&](Clause each) { return !testsData(fix, *each.node); }))
        return "";
      fix.requirePure(inner[0]);
      const std::string condition = fix.passage(textOnHost(fix, {&inner[0]}), inner);
      const std::string first = arm(inner[1]);
      const std::string second = inner[2].exists() ? arm(inner[2]) : "";
      if (first.empty() || second.empty() == inner[2].exists())
        return "";
      return second.empty() ? fix.under(condition, first) : fix.under(condition, first, second);
    }
    auto logs = [&](const Node &statement) { return onlyLogs(fix.analysis, statement); };
    if (code.count > 0 && llvm::all_of(code.children(), logs)) {
      if (!purpose.isOnlyTraced() || check[0].text().contains("is_compiling"))
        return "";
      fix.requirePure(check[0]);
      fix.risk("compiled code no longer writes the message");
      return fix.under(fix.spelled("not $compiler.is_compiling() and {}",
                                   fix.passage(textOnHost(fix, fails), check)),
                       fix.passage(code));
    }
    const Node &raise = code.last();
    if (!raise.is(Kind::Raise) || !llvm::all_of(code.children().drop_back(), [&](const Node &each) {
          return logs(each) || (each[0].is(Kind::Assign) && each[0][1].is(Kind::String) &&
                                mentions(raise, each[0][0]));
        }))
      return "";
    requireUncaught(raise);
    if (llvm::any_of(code.children(), logs))
      fix.risk("what was logged before the exception is dropped");
    const std::string message = messageFrom(fix, raise);
    return assertion(fails, message.empty() ? messageFrom(fix, code) : message, [&](Clause way) {
      return fix.under(fix.passage(textOnHost(fix, way), check), fix.passage(code));
    });
  }

private:
  void requireUncaught(const Node &raise) {
    const StringRef name = withoutArguments(raise[0]).lastName();
    if (fix.analysis.isCxx())
      return;
    const bool isOwnSignal = !name.ends_with("Error") && name != "Exception";
    if (isOwnSignal || (!isOneOf(name, {"ValueError", "RuntimeError", "Exception"}) &&
                        findWithin(fix.unit.root(), [&](const Node &handler) {
                          return handler.is(Kind::Handler) && handler[0].text().contains(name);
                        })))
      fix.refuse("the exception may be meant to be caught, and an assertion on the device is not");
  }

  FixBuilder &fix;
  const Node &check;
  const Purpose purpose;
};

/// Of `TORCH_CHECK(condition, ...)`; else null.
const Node *conditionOfMacro(const Node &check) {
  StringRef rest = check.text();
  if (!rest.consume_front("TORCH_CHECK("))
    return nullptr;
  const Node *condition = findWithin(check[0], [&](const Node &part) {
    return !part.has(InMacro) && part.start == rest.ltrim().data();
  });
  const StringRef after =
      condition ? StringRef(condition->end(), check.end() - condition->end()).ltrim() : "";
  return after.starts_with(",") || after.starts_with(")") ? condition : nullptr;
}

void rewriteAssert(FixBuilder &fix, CheckWriter &writer, const Node &check) {
  if (!fix.analysis.isCxx()) {
    const std::string message = messageFrom(fix, check[1]);
    fix.replaceStatements(
        check, check, writer.assertion({&check[0], false}, message, [&](Clause way) {
          return fmt::format("assert {}{}",
                             fix.passage(textOnHost(fix, {way.node, !way.holds}), check),
                             check[1].exists() ? fmt::format(", ({})", fix.passage(check[1])) : "");
        }));
    return;
  }
  const Node *condition = conditionOfMacro(check);
  std::string text = !condition ? ""
                                : writer.assertion({condition, false}, messageFrom(fix, check[1]),
                                                   [](Clause) { return "\n"; });
  // The macro's own semicolon stays, so there is room for one call.
  if (text.empty() || StringRef(text).contains('\n')) {
    fix.refuse("it is inside a macro expansion");
    return;
  }
  if (!check.text().ends_with(";"))
    text.pop_back();
  fix.replaceText(check.text(), text);
}

Fix finishAssertion(FixBuilder &fix, const Node &check, Purpose purpose) {
  if (purpose.runsPlainly)
    return fix.refuse("`_assert_async` may wait on this stack too");
  if (findAround(check, [](const Node &above) { return above.is(Kind::Try); }))
    return fix.refuse("a `try` is around the check, and an assertion on the device is not caught");
  fix.risk("a failure is now a `RuntimeError` with a fixed message, and on CUDA it comes later and "
           "cannot be caught");
  return fix.finish("check on the device with `_assert_async`");
}

} // namespace

Fix assertOnDevice(const Analysis &analysis, const Node &check, Purpose purpose) {
  if (!check.is(Kind::If, Kind::Assert) || (check.is(Kind::If) && check[3].exists()))
    return {};
  FixBuilder fix(analysis, analysis.isCxx() && check.is(Kind::Assert) ? check.up() : check);
  // A check that a compiler never sees can keep its exception.
  if (!testsData(fix, check[0]) || (!purpose.captures && check[0].text().contains("is_compiling")))
    return {};
  CheckWriter writer(fix, check, purpose);
  if (check.is(Kind::Assert)) {
    rewriteAssert(fix, writer, check);
  } else {
    std::string body = writer.arm(check[1]);
    const Node &rest = check[2];
    const bool isElif = !check.up().is(Kind::Block) && !analysis.isCxx();
    // What follows a `raise` needs no `else`.
    if (body.empty() || (rest.exists() && (!check[1].last().is(Kind::Raise) || isElif)))
      return {};
    if (rest.is(Kind::If) && !analysis.isCxx())
      body += "\n" + fix.passage(rest).substr(StringRef("el").size());
    else if (rest.exists() && analysis.isCxx())
      body += "\n" + fix.passage(fix.text(rest), check);
    else if (rest.exists())
      body += "\n" + fix.passage(rest);
    fix.replaceStatements(check, check, isElif ? "else:\n" + fix.indented(body) : body);
  }
  if (!writer.asserts)
    return fix.finish("make the test only in code that is not compiled");
  return finishAssertion(fix, check, purpose);
}

Fix checkOnDevice(const Analysis &analysis, const Occurrence &wait, Purpose purpose) {
  const Node &call = *wait.at;
  if (wait.name != "_check_tensor_all" || !call.up().is(Kind::Statement) || call.hasSplat())
    return {};
  FixBuilder fix(analysis, call);
  fix.replace(call, fix.spelled("$_assert_async({}.all(){})", fix.operand(call.argument(0, "cond")),
                                messageFrom(fix, call.argument(1, "message"))));
  return finishAssertion(fix, call, purpose);
}

} // namespace tidy::source
