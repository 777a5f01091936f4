// A recursive descent over logical lines. Each rule leaves one node on the builder.
#pragma once

#include "passes/source/python/Parse.h"

namespace tidy::python {

using source::Kind;
using source::Node;

class Parser {
public:
  Parser(source::TreeBuilder &tree, source::Unit &unit, StringRef text, const Passage &passage,
         std::vector<unsigned> &comments)
      : tree(tree), unit(unit), text(text), passage(passage), tokenizer(text, passage, comments) {}

  /// Leaves one node for each statement. Throws a `SyntaxError`.
  void run();

private:
  /// Where a node starts, on the builder and in the text.
  struct Start {
    size_t mark;
    const char *place;
  };

  // Statements.cpp.
  void nextLine();
  /// Tells the unit where the line lies, and where it takes no comment.
  void recordLine();
  void statements(unsigned column);
  void statement();
  bool compound(Start start);
  void simpleStatements();
  void simpleStatement();
  void expressionStatement();
  void assignedValue();
  void block();
  /// Whether the next line goes on with the statement at this column, as `else` does.
  bool continuesWith(StringRef keyword, unsigned column);
  void elseBlock(unsigned column);
  void ifStatement(Start start);
  void tryStatement(Start start);
  void withStatement(Start start);
  void matchStatement(Start start);
  void definition(Start start);
  void importStatement(Start start);
  void dottedName();
  void skipTypeParameters();
  bool startsMatch() const;

  // Expressions.cpp.
  /// With commas, which make a tuple.
  void expressions(void (Parser::*item)() = &Parser::starred);
  void starred();
  void target();
  void named();
  void expression();
  void lambda();
  void yield();
  void binary(int level);
  void comparison(Start start);
  void unary();
  void primary();
  void atom();
  void string();
  void display();
  void dictionaryItem();
  bool comprehension(Start start, StringRef bracket);
  void arguments();
  void index();
  void parameters(StringRef closer);
  /// Leaves a string that holds its text.
  void annotation();

  const Token &peek(size_t ahead = 0) const {
    static const Token end{Token::Operator, 0, ""};
    return position + ahead < line.tokens.size() ? line.tokens[position + ahead] : end;
  }
  bool isAtEnd() const { return position >= line.tokens.size(); }
  bool isName(StringRef name, size_t ahead = 0) const {
    return peek(ahead).sort == Token::Name && peek(ahead).text == name;
  }
  bool startsExpression() const;
  const Token &take() {
    const Token &token = peek();
    if (isAtEnd())
      fail("the line ends too early");
    last = token.text.end();
    ++position;
    return token;
  }
  bool accept(StringRef word) {
    if (!peek().is(word))
      return false;
    take();
    return true;
  }
  void expect(StringRef word);
  StringRef takeName();
  Start here() const { return {tree.mark(), isAtEnd() ? last : peek().text.data()}; }
  Node &close(Start start, Kind kind, StringRef word = "");
  void nothing() { tree.leaf(Kind::Absent, {last, 0}); }
  [[noreturn]] void fail(std::string cause) const;
  [[noreturn]] void refuseNesting(unsigned limit) const;

  source::TreeBuilder &tree;
  source::Unit &unit;
  StringRef text;
  const Passage &passage;
  Tokenizer tokenizer;
  /// It has no tokens after the last.
  LogicalLine line;
  size_t position = 0;
  /// The end of the last token that was taken.
  const char *last = text.data() + passage.begin;
  unsigned depth = 0;
  unsigned openBlocks = 0;
};

} // namespace tidy::python
