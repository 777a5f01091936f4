#include "lint/support/Text.h"
#include "passes/source/python/Parser.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tidy::python {
namespace {

/// Python has 100.
constexpr unsigned maxOpenBlocks = 250;

bool isAugmenting(const Token &token) {
  return token.sort == Token::Operator && token.text.size() > 1 && token.text.ends_with("=") &&
         !token.is("==", "!=", "<=", ">=", ":=");
}

} // namespace

std::optional<SyntaxError> parse(source::Unit &unit, StringRef text,
                                 llvm::ArrayRef<Passage> passages) {
  source::TreeBuilder tree;
  std::vector<unsigned> comments;
  unit.logicalLines.clear();
  unit.verbatim.clear();
  try {
    for (const Passage &passage : passages)
      Parser(tree, unit, text, passage, comments).run();
  } catch (const SyntaxError &error) {
    return error;
  }
  tree.make(Kind::Block, 0, text);
  unit.nodes = tree.finish();
  for (const unsigned begin : comments)
    unit.trivia.push_back({source::Trivia::Comment, begin, unit.source->endOfLine(begin)});
  return std::nullopt;
}

void Parser::fail(std::string cause) const {
  const char *place = isAtEnd() ? last - (line.tokens.empty() ? 0 : 1) : peek().text.data();
  throw SyntaxError{static_cast<unsigned>(place - text.data()), std::move(cause)};
}

void Parser::refuseNesting(unsigned limit) const {
  throw SyntaxError{static_cast<unsigned>(last - text.data()),
                    fmt::format("the code is nested more than {} deep", limit), false};
}

void Parser::expect(StringRef word) {
  if (!accept(word))
    fail(fmt::format("expected `{}`", word));
}

StringRef Parser::takeName() {
  if (peek().sort != Token::Name)
    fail("expected a name");
  return take().text;
}

Node &Parser::close(Start start, Kind kind, StringRef word) {
  Node &node = tree.make(
      kind, start.mark,
      {start.place, static_cast<size_t>(std::max(last, start.place) - start.place)}, word);
  if (tree.depth() > source::maxTreeDepth)
    refuseNesting(source::maxTreeDepth);
  return node;
}

void Parser::nextLine() {
  if (!isAtEnd())
    fail("the statement should have ended here");
  position = 0;
  if (!tokenizer.next(line))
    line.tokens.clear();
  if (tokenizer.error)
    throw SyntaxError(*tokenizer.error);
  if (!line.tokens.empty())
    recordLine();
}

void Parser::recordLine() {
  const unsigned begin = unit.offsetOf(line.tokens.front().text.begin());
  const unsigned end = unit.source->endOfLine(unit.offsetOf(line.tokens.back().text.end()));
  unit.logicalLines.push_back({begin, end});
  if (line.hasMagic)
    unit.verbatim.push_back({begin, end + 1});
  if (line.hasMagic || unit.source->endOfLine(begin) == end)
    return;
  unsigned openStrings = 0;
  for (const Token &token : line.tokens) {
    if (openStrings == 0 && (token.sort == Token::String || token.sort == Token::StringStart))
      unit.verbatim.push_back({unit.offsetOf(token.text.begin())});
    openStrings += token.sort == Token::StringStart ? 1 : 0;
    openStrings -= token.sort == Token::StringEnd ? 1 : 0;
    if (token.sort == Token::String || token.sort == Token::StringEnd)
      unit.verbatim.back().end = unit.offsetOf(token.text.end());
  }
}

void Parser::run() {
  nextLine();
  // IPython takes a cell that is indented as a whole.
  for (unsigned column = passage.isInteractive ? line.column : 0; !line.tokens.empty();
       column = line.column)
    statements(column);
}

void Parser::statements(unsigned column) {
  while (!line.tokens.empty() && line.column >= column) {
    if (line.column > column)
      fail("the indentation does not match that of the block");
    statement();
  }
}

void Parser::block() {
  const unsigned column = line.column;
  expect(":");
  if (!isAtEnd()) {
    const Start start = here();
    simpleStatements();
    close(start, Kind::Block);
    return;
  }
  const auto header = static_cast<unsigned>(line.tokens.front().text.data() - text.data());
  nextLine();
  if (line.tokens.empty() || line.column <= column)
    throw SyntaxError{header, "an indented block must follow"};
  const llvm::SaveAndRestore inside(openBlocks, openBlocks + 1);
  if (openBlocks > maxOpenBlocks)
    refuseNesting(maxOpenBlocks);
  const Start start = here();
  statements(line.column);
  close(start, Kind::Block);
}

bool Parser::continuesWith(StringRef keyword, unsigned column) {
  return !line.tokens.empty() && line.column == column && accept(keyword);
}

void Parser::elseBlock(unsigned column) {
  if (continuesWith("else", column))
    block();
}

void Parser::statement() {
  if (!compound(here()))
    simpleStatements();
}

bool Parser::compound(Start start) {
  const unsigned column = line.column;
  if (startsMatch()) {
    matchStatement(start);
    return true;
  }
  if (peek().sort == Token::Name)
    return false;
  if (peek().is("@", "def", "class") || (peek().is("async") && peek(1).is("def"))) {
    definition(start);
    return true;
  }
  const bool isAsync = accept("async");
  if (accept("if")) {
    ifStatement(start);
  } else if (accept("while")) {
    named();
    block();
    elseBlock(column);
    close(start, Kind::While);
  } else if (accept("for")) {
    expressions(&Parser::target);
    expect("in");
    expressions();
    block();
    elseBlock(column);
    close(start, Kind::For);
  } else if (accept("try")) {
    tryStatement(start);
  } else if (accept("with")) {
    withStatement(start);
  } else if (isAsync) {
    fail("expected `def`, `for` or `with`");
  } else {
    return false;
  }
  return true;
}

void Parser::ifStatement(Start start) {
  const unsigned column = line.column;
  std::vector<Start> arms = {start};
  for (bool goesOn = true; goesOn;) {
    named();
    block();
    const Start next = here();
    goesOn = continuesWith("elif", column);
    if (goesOn)
      arms.push_back(next);
  }
  elseBlock(column);
  for (const Start arm : llvm::reverse(arms))
    close(arm, Kind::If);
}

void Parser::tryStatement(Start start) {
  const unsigned column = line.column;
  block();
  for (Start handler = here(); continuesWith("except", column); handler = here()) {
    accept("*");
    peek().is(":") ? nothing() : expressions();
    accept("as") ? target() : nothing();
    block();
    close(handler, Kind::Handler);
  }
  elseBlock(column);
  if (continuesWith("finally", column))
    block();
  if (tree.mark() == start.mark + 1)
    throw SyntaxError{static_cast<unsigned>(start.place - text.data()),
                      "expected `except` or `finally`"};
  close(start, Kind::Try);
}

void Parser::withStatement(Start start) {
  // Brackets enclose the items if the colon follows them.
  size_t closer = 1;
  while (peek().is("(") && peek(closer).depth > 0)
    ++closer;
  const bool isEnclosed = peek().is("(") && closer > 1 && peek(closer + 1).is(":") &&
                          llvm::none_of(llvm::ArrayRef(&peek(), closer), [](const Token &token) {
                            return token.depth == 1 && token.is("for", "yield");
                          });
  if (isEnclosed)
    take();
  do {
    const Start item = here();
    named();
    if (accept("as")) {
      target();
      tree.rotate(item.mark, item.mark + 1);
      close(item, Kind::Assign);
    }
  } while (accept(",") && !peek().is(")"));
  if (isEnclosed)
    expect(")");
  block();
  close(start, Kind::With);
}

bool Parser::startsMatch() const {
  return isName("match") && line.tokens.size() > 2 && line.tokens.back().is(":");
}

void Parser::matchStatement(Start start) {
  const unsigned outer = line.column;
  take();
  expressions();
  expect(":");
  nextLine();
  const unsigned column = line.column;
  if (!isName("case") || column <= outer)
    fail("expected `case`");
  while (isName("case") && line.column == column) {
    const Start arm = here();
    // No analysis reads a pattern.
    while (peek().depth > 0 || !peek().is("if", ":"))
      take();
    accept("if") ? named() : nothing();
    block();
    close(arm, Kind::Case);
  }
  close(start, Kind::Switch);
}

/// No analysis reads them.
void Parser::skipTypeParameters() {
  if (!accept("["))
    return;
  while (peek().depth > 0)
    take();
  expect("]");
}

void Parser::definition(Start start) {
  const unsigned column = line.column;
  while (accept("@")) {
    named();
    nextLine();
    if (line.column != column)
      fail("expected a definition");
  }
  const size_t decorated = tree.mark();
  start.place = here().place;
  const bool isClass = accept("class");
  if (!isClass) {
    accept("async");
    expect("def");
  }
  const StringRef name = takeName();
  skipTypeParameters();
  StringRef result;
  if (isClass) {
    const Start bases = here();
    if (accept("("))
      arguments();
    close(bases, Kind::Tuple);
  } else {
    expect("(");
    parameters(")");
    expect(")");
    if (accept("->")) {
      annotation();
      result = tree.top().word();
      tree.drop(tree.mark() - 1);
    }
  }
  block();
  tree.rotate(start.mark, decorated);
  close(start, isClass ? Kind::Class : Kind::Function, name).declared = declaredBy(result);
}

void Parser::simpleStatements() {
  do
    simpleStatement();
  while (accept(";") && !isAtEnd());
  nextLine();
}

void Parser::simpleStatement() {
  const Start start = here();
  if (isName("lazy") && peek(1).is("import", "from"))
    take();
  const bool isAlias = isName("type") && peek(1).sort == Token::Name;
  if (!isAlias && peek().sort != Token::Keyword)
    return expressionStatement();
  if (isAlias) {
    while (!isAtEnd() && !peek().is(";"))
      take();
    close(start, Kind::Statement);
  } else if (peek().is("pass", "break", "continue")) {
    const StringRef word = take().text;
    close(start, word == "pass" ? Kind::Statement : word == "break" ? Kind::Break : Kind::Continue);
  } else if (accept("return")) {
    if (startsExpression())
      expressions();
    close(start, Kind::Return);
  } else if (peek().is("raise", "assert", "del", "global", "nonlocal")) {
    const StringRef word = take().text;
    if (word != "raise" || startsExpression())
      do
        expression();
      while ((accept(",") || accept("from")) && startsExpression());
    close(start,
          word == "raise"    ? Kind::Raise
          : word == "assert" ? Kind::Assert
          : word == "del"    ? Kind::Delete
                             : Kind::Global,
          word);
  } else if (peek().is("import", "from")) {
    importStatement(start);
  } else {
    expressionStatement();
  }
}

void Parser::assignedValue() { peek().is("yield") ? yield() : expressions(); }

void Parser::expressionStatement() {
  const Start start = here();
  if ((isName("print") || isName("exec")) &&
      llvm::is_contained({Token::Name, Token::Number, Token::String}, peek(1).sort))
    fail("this statement is Python 2's");
  assignedValue();
  auto requireTarget = [&] {
    if (!tree.top().is(Kind::Name, Kind::Attribute, Kind::Subscript, Kind::Tuple, Kind::List))
      fail("this cannot be assigned to");
  };
  if (peek().is(":")) {
    requireTarget();
    take();
    annotation();
    accept("=") ? assignedValue() : nothing();
    tree.rotate(start.mark + 1, start.mark + 2);
    close(start, Kind::Assign);
  } else if (isAugmenting(peek())) {
    requireTarget();
    const StringRef operation = take().text.drop_back();
    assignedValue();
    close(start, Kind::AugAssign, operation);
  } else {
    llvm::SmallVector<Start> targets;
    for (Start next = start; peek().is("="); assignedValue()) {
      requireTarget();
      take();
      targets.push_back(std::exchange(next, here()));
    }
    for (const Start each : llvm::reverse(targets))
      close(each, Kind::Assign);
  }
  close(start, Kind::Statement);
}

void Parser::dottedName() {
  const Start start = here();
  std::string path;
  while (peek().is(".", "..."))
    path += take().text;
  if (path.empty() || !peek().is("import"))
    for (path += takeName(); accept("."); path += takeName())
      path += '.';
  close(start, Kind::Library, unit.strings.save(path));
}

void Parser::importStatement(Start start) {
  const bool isFrom = accept("from");
  isFrom ? dottedName() : nothing();
  expect("import");
  const bool isEnclosed = isFrom && accept("(");
  do {
    const Start item = here();
    if (isFrom && accept("*")) {
      close(item, Kind::Library, "*");
      break;
    }
    dottedName();
    const StringRef path = tree.top().word();
    tree.drop(item.mark);
    const bool isRenamed = accept("as");
    const StringRef bound =
        isRenamed ? takeName() : StringRef(item.place, path.split('.').first.size());
    tree.leaf(Kind::Name, bound, bound).flags = isRenamed ? 0 : source::Implicit;
    close(item, Kind::Library, path);
  } while (accept(",") && !peek().is(")"));
  if (isEnclosed)
    expect(")");
  close(start, Kind::Import);
}

} // namespace tidy::python
