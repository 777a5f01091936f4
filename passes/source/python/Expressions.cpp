#include "passes/source/python/Parser.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tidy::python {
namespace {

/// How tightly operators bind.
enum Level : uint8_t {
  NoOperator,
  Or,
  And,
  Negation,
  Comparison,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product
};

Level levelOf(const Token &token) {
  if (token.sort == Token::Keyword)
    return token.text == "or"            ? Or
           : token.text == "and"         ? And
           : token.is("in", "is", "not") ? Comparison
                                         : NoOperator;
  if (token.sort != Token::Operator || token.text.empty())
    return NoOperator;
  const bool assigns = token.text.back() == '=';
  switch (token.text.front()) {
  case '<':
  case '>':
    return token.is("<<", ">>") ? Shift : token.text.size() < 3 ? Comparison : NoOperator;
  case '=':
  case '!':
    return token.text.size() == 2 ? Comparison : NoOperator;
  case '|':
    return assigns ? NoOperator : BitOr;
  case '^':
    return assigns ? NoOperator : BitXor;
  case '&':
    return assigns ? NoOperator : BitAnd;
  case '+':
  case '-':
    return token.text.size() == 1 ? Sum : NoOperator;
  case '*':
  case '/':
  case '%':
  case '@':
    return assigns || token.text == "**" ? NoOperator : Product;
  default:
    return NoOperator;
  }
}

} // namespace

source::Declared declaredBy(StringRef annotation) {
  using enum source::Declared;
  annotation = annotation.trim("\"'");
  annotation.consume_front("typing.");
  if (annotation.consume_front("Optional["))
    annotation.consume_back("]");
  annotation.consume_back(" | None");
  annotation.consume_front("torch.");
  if (const auto [container, item] = annotation.split('[');
      source::isOneOf(container, {"list", "List", "Sequence"}))
    return declaredBy(item.drop_back(item.empty() ? 0 : 1)) == Tensor ? Tensors : Nothing;
  return llvm::StringSwitch<source::Declared>(annotation)
      .Case("bool", Bool)
      .Case("int", Integer)
      .Case("float", Double)
      .Case("str", Text)
      .Cases("np.ndarray", "numpy.ndarray", "ndarray", Array)
      .Cases("nn.Module", "Module", Model)
      .Cases("Tensor", "FloatTensor", "LongTensor", "IntTensor", Tensor)
      .Case("BoolTensor", Mask)
      .Cases("Optimizer", "optim.Optimizer", Optimizer)
      .Default(Nothing);
}

bool Parser::startsExpression() const {
  const Token &token = peek();
  if (token.sort == Token::Operator || token.sort == Token::Keyword)
    return token.is("(", "[", "{", "-", "+", "~", "*", "...", "not", "lambda", "await", "None",
                    "True", "False");
  return token.sort != Token::FieldEnd && token.sort != Token::StringEnd;
}

void Parser::expressions(void (Parser::*item)()) {
  const Start start = here();
  (this->*item)();
  if (!peek().is(","))
    return;
  while (accept(",") && startsExpression())
    (this->*item)();
  close(start, Kind::Tuple);
}

void Parser::starred() {
  const Start start = here();
  if (!accept("*"))
    return named();
  expression();
  close(start, Kind::Splat, "*");
}

void Parser::target() {
  const Start start = here();
  const bool isStarred = accept("*");
  primary();
  if (isStarred)
    close(start, Kind::Splat, "*");
}

void Parser::named() {
  const Start start = here();
  expression();
  if (!tree.top().is(Kind::Name) || !accept(":="))
    return;
  expression();
  close(start, Kind::Assign);
}

void Parser::expression() {
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  if (depth > source::maxTreeDepth)
    refuseNesting(source::maxTreeDepth);
  if (peek().is("lambda"))
    return lambda();
  const Start start = here();
  binary(Or);
  if (!accept("if"))
    return;
  binary(Or);
  tree.rotate(start.mark, start.mark + 1);
  expect("else");
  expression();
  close(start, Kind::Conditional);
}

void Parser::lambda() {
  const Start start = here();
  take();
  parameters(":");
  expect(":");
  const Start body = here();
  expression();
  close(body, Kind::Return).flags = source::Implicit;
  close(body, Kind::Block).flags = source::Implicit;
  close(start, Kind::Function);
}

void Parser::yield() {
  const Start start = here();
  take();
  const bool delegates = accept("from");
  if (delegates || startsExpression())
    expressions();
  close(start, Kind::Yield, delegates ? "from" : "");
}

void Parser::binary(int level) {
  const Start start = here();
  if (level <= Negation && accept("not")) {
    const llvm::SaveAndRestore deeper(depth, depth + 1);
    if (depth > source::maxTreeDepth)
      refuseNesting(source::maxTreeDepth);
    binary(Negation);
    close(start, Kind::Not);
  } else {
    unary();
  }
  for (Level found = levelOf(peek()); found >= level; found = levelOf(peek())) {
    if (found == Comparison) {
      comparison(start);
      continue;
    }
    const StringRef operation = take().text;
    binary(found + 1);
    close(start, found <= And ? Kind::Boolean : Kind::Binary, operation);
  }
}

void Parser::comparison(Start start) {
  StringRef first;
  while (levelOf(peek()) == Comparison) {
    StringRef operation = take().text;
    if (operation == "not") {
      expect("in");
      operation = "not in";
    } else if (operation == "is" && accept("not")) {
      operation = "is not";
    }
    first = first.empty() ? operation : first;
    binary(BitOr);
  }
  close(start, Kind::Compare, first);
}

void Parser::unary() {
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  if (depth > source::maxTreeDepth)
    refuseNesting(source::maxTreeDepth);
  const Start start = here();
  if (peek().sort == Token::Operator && peek().is("-", "+", "~")) {
    const StringRef sign = take().text;
    unary();
    close(start, Kind::Unary, sign);
    return;
  }
  const bool isAwaited = accept("await");
  primary();
  if (isAwaited)
    tree.top().flags |= source::Awaited;
  if (accept("**")) {
    unary();
    close(start, Kind::Binary, "**");
  }
}

void Parser::primary() {
  const Start start = here();
  atom();
  while (peek().sort == Token::Operator) {
    if (accept(".")) {
      const StringRef name = takeName();
      close(start, Kind::Attribute, name);
    } else if (accept("(")) {
      arguments();
      close(start, Kind::Call);
    } else if (accept("[")) {
      do
        index();
      while (accept(",") && !peek().is("]"));
      expect("]");
      close(start, Kind::Subscript);
    } else {
      break;
    }
  }
}

void Parser::atom() {
  const Start start = here();
  const Token &token = peek();
  if (token.sort == Token::String || token.sort == Token::StringStart)
    return string();
  if (token.is("(", "[", "{"))
    return display();
  const Kind kind = token.sort == Token::Name                  ? Kind::Name
                    : token.sort == Token::Number              ? Kind::Number
                    : token.sort == Token::Command             ? Kind::Opaque
                    : token.is("True", "False", "None", "...") ? Kind::Constant
                                                               : Kind::Absent;
  if (kind == Kind::Absent)
    fail("expected a value");
  close(start, kind, take().text);
}

void Parser::string() {
  const Start start = here();
  const bool isTemplate = peek().text.take_while(llvm::isAlpha).contains_insensitive('t');
  while (peek().sort == Token::String || peek().sort == Token::StringStart) {
    if (take().sort == Token::String)
      continue;
    while (take().sort == Token::FieldStart) {
      peek().is("yield") ? yield() : expressions();
      if (peek().sort != Token::FieldEnd)
        fail("expected `}`");
      take();
    }
  }
  const StringRef quoted = StringRef(start.place, last - start.place).drop_until([](char c) {
    return c == '"' || c == '\'';
  });
  // No analysis reads a docstring.
  const bool isProse = position == line.tokens.size() && line.tokens.size() == 1;
  close(start, Kind::String, isProse ? "" : quoted.trim(quoted.front())).flags =
      isTemplate ? source::Unsure : 0;
}

void Parser::dictionaryItem() {
  const Start start = here();
  if (accept("**")) {
    expression();
    close(start, Kind::Splat, "**");
    return;
  }
  starred();
  if (!accept(":"))
    return;
  expression();
  close(start, Kind::Pair);
}

void Parser::display() {
  const Start start = here();
  const StringRef bracket = take().text;
  const StringRef closer = bracket == "(" ? ")" : bracket == "[" ? "]" : "}";
  bool hasComma = false;
  bool isDict = bracket == "{" && peek().is("}");
  while (!peek().is(closer)) {
    if (bracket == "(" && peek().is("yield"))
      yield();
    else
      bracket == "{" ? dictionaryItem() : starred();
    isDict |=
        tree.top().is(Kind::Pair) || (tree.top().is(Kind::Splat) && tree.top().word() == "**");
    if (!hasComma && comprehension(start, bracket))
      return;
    if (!accept(","))
      break;
    hasComma = true;
  }
  expect(closer);
  // Brackets around one value leave no node.
  if (bracket != "(" || hasComma || tree.mark() == start.mark)
    close(start, isDict ? Kind::Dict : bracket == "(" ? Kind::Tuple : Kind::List, bracket);
}

/// After its item. It takes the closing bracket too.
bool Parser::comprehension(Start start, StringRef bracket) {
  auto startsLoop = [&] { return peek().is("for") || (peek().is("async") && peek(1).is("for")); };
  if (!startsLoop())
    return false;
  for (Start clause = here(); startsLoop() || peek().is("if"); clause = here()) {
    if (accept("if")) {
      binary(Or);
      close(clause, Kind::IfClause);
      continue;
    }
    accept("async");
    take();
    expressions(&Parser::target);
    expect("in");
    binary(Or);
    close(clause, Kind::ForClause);
  }
  expect(bracket == "(" ? ")" : bracket == "[" ? "]" : "}");
  close(start, Kind::Comprehension, bracket);
  return true;
}

/// After the opening bracket.
void Parser::arguments() {
  const Start all{tree.mark(), last - 1};
  for (bool hasKeyword = false; !peek().is(")");) {
    const Start start = here();
    if (peek().is("*", "**")) {
      const StringRef stars = take().text;
      expression();
      close(start, Kind::Splat, stars);
      hasKeyword |= stars == "**";
    } else if (peek().sort == Token::Name && peek(1).is("=")) {
      const StringRef name = take().text;
      take();
      expression();
      close(start, Kind::Keyword, name);
      hasKeyword = true;
    } else {
      if (hasKeyword)
        fail("a positional argument follows a keyword");
      named();
    }
    if (start.mark == all.mark && comprehension(all, "("))
      return;
    if (!accept(","))
      break;
  }
  expect(")");
}

void Parser::index() {
  const Start start = here();
  if (!peek().is(":"))
    starred();
  if (!peek().is(":"))
    return;
  for (size_t bound = 1; bound < 3 && accept(":"); ++bound) {
    if (!startsExpression())
      continue;
    while (tree.mark() < start.mark + bound)
      nothing();
    expression();
  }
  close(start, Kind::Slice);
}

void Parser::annotation() {
  const Start start = here();
  accept("*");
  expression();
  tree.drop(start.mark);
  Node &node = close(start, Kind::String);
  node.setWord(node.text());
}

void Parser::parameters(StringRef closer) {
  const Start all = here();
  while (!peek().is(closer)) {
    const Start start = here();
    const StringRef stars = peek().is("*", "**", "/") ? take().text : "";
    if (stars.empty() || peek().sort == Token::Name) {
      const StringRef name = takeName();
      tree.leaf(Kind::Name, name, name);
      closer == ")" && accept(":") ? annotation() : nothing();
      const source::Declared declared = declaredBy(stars.empty() ? tree.top().word() : "");
      accept("=") ? expression() : nothing();
      tree.rotate(start.mark + 1, start.mark + 2);
      close(start, Kind::Parameter, stars).declared = declared;
    }
    if (!accept(","))
      break;
  }
  close(all, Kind::Parameters);
}

} // namespace tidy::python
