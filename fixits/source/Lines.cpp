// Whole statements that a fix writes or moves, with their indentation.
#include "fixits/source/FixBuilder.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

/// Applies `change` to each line but the first and the blank ones.
std::string withLaterLines(StringRef text, llvm::function_ref<std::string(StringRef)> change) {
  std::string result;
  bool isFirst = true;
  for (StringRef line : llvm::split(text, '\n')) {
    line.consume_back("\r");
    result += isFirst ? line.str() : "\n" + (line.trim().empty() ? "" : change(line));
    isFirst = false;
  }
  return result;
}

} // namespace

std::string FixBuilder::passage(StringRef written, const Node &statement) {
  if (!written.contains('\n'))
    return written.str();
  if (written.contains(R"(""")") || written.contains("'''") || written.contains("R\"") ||
      written.contains("\\\n"))
    refuse("a string or a line that is continued would be indented differently");
  const StringRef margin = source.lineAt(unit.offsetOf(statement.start)).take_while(llvm::isSpace);
  return withLaterLines(written, [&](StringRef line) {
    line.consume_front(margin);
    return line.str();
  });
}

std::string FixBuilder::passage(const Node &node) {
  if (!node.is(Kind::Block))
    return passage(text(node), statementOf(node));
  SmallVector<std::string> statements;
  for (const Node &statement : node.children())
    statements.push_back(passage(statement));
  return llvm::join(statements, "\n");
}

std::string FixBuilder::indented(StringRef body) {
  const std::string step = indentationStep(statementOf(anchor));
  return step + withLaterLines(body, [&](StringRef line) { return step + line.str(); });
}

std::string FixBuilder::under(const std::string &condition, const std::string &body) {
  if (condition.empty())
    return body;
  return analysis.isCxx() ? fmt::format("if ({}) {{\n{}\n}}", condition, indented(body))
                          : fmt::format("if {}:\n{}", condition, indented(body));
}

std::string FixBuilder::under(const std::string &condition, const std::string &body,
                              const std::string &otherwise) {
  return under(condition, body) + (analysis.isCxx()
                                       ? fmt::format(" else {{\n{}\n}}", indented(otherwise))
                                       : "\nelse:\n" + indented(otherwise));
}

std::string FixBuilder::laidOut(StringRef body, const Node &statement) {
  return withLaterLines(
      body, [&](StringRef line) { return newLineAt(statement).substr(1) + line.str(); });
}

void FixBuilder::replaceStatements(const Node &first, const Node &last, const std::string &body) {
  const bool needsBraces = analysis.isCxx() && StringRef(body).contains('\n') &&
                           (first.up().has(Implicit) || !first.up().is(Kind::Block));
  replace(first.start, last,
          laidOut(needsBraces ? fmt::format("{{\n{}\n}}", indented(body)) : body, first));
}

} // namespace tidy::source
