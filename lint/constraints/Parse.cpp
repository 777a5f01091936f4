#include "lint/constraints/Expression.h"
#include "lint/support/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <cmath>

namespace tidy::limits {
namespace {

struct SyntaxError {
  std::string message;
};

bool isWordCharacter(char c) { return llvm::isAlnum(c) || c == '_'; }

/// Recursive descent, with Python's precedence.
class Parser {
public:
  Parser(llvm::StringRef text, llvm::BumpPtrAllocator &arena)
      : whole(text.copy(arena)), rest(whole), arena(arena) {}

  const Term *parseAll() {
    const Term *term = parseExpression();
    if (!rest.ltrim().empty())
      expected("an operator");
    return term;
  }

private:
  using Terms = llvm::SmallVector<const Term *, 4>;

  [[noreturn]] void expected(llvm::StringRef what) {
    rest = rest.ltrim();
    throw SyntaxError{rest.empty()
                          ? fmt::format("expected {} at the end", what)
                          : fmt::format("expected {} at character {}, `{}`", what,
                                        whole.size() - rest.size() + 1, rest.take_front(20))};
  }

  bool take(llvm::StringRef token) {
    rest = rest.ltrim();
    return isWordCharacter(token.front())
               ? rest.take_while(isWordCharacter) == token && rest.consume_front(token)
               : rest.consume_front(token);
  }

  void require(llvm::StringRef token) {
    if (!take(token))
      expected(fmt::format("`{}`", token));
  }

  llvm::StringRef takeName() {
    rest = rest.ltrim();
    const llvm::StringRef name = rest.take_while(isWordCharacter);
    if (name.empty() || llvm::isDigit(name.front()))
      expected("a name or a value");
    rest = rest.drop_front(name.size());
    return name;
  }

  Term *make(Term::Kind kind, llvm::ArrayRef<const Term *> operands = {}) {
    return new (arena) Term{kind, operands.copy(arena)};
  }

  const Term *literal(Value value) { return new (arena) Term{.literal = value}; }

  const Term *nested(const Term *(Parser::*parseInner)()) {
    if (++depth > maxExpressionNesting)
      throw SyntaxError{fmt::format("it has more than {} levels of nesting", maxExpressionNesting)};
    const Term *term = (this->*parseInner)();
    --depth;
    return term;
  }

  const Term *parseExpression() { return nested(&Parser::parseChoice); }

  const Term *parseChoice() {
    const Term *first = parseOr();
    if (!take("if"))
      return first;
    const Term *condition = parseOr();
    require("else");
    return make(Term::Choose, {condition, first, parseExpression()});
  }

  const Term *parseJoined(llvm::StringRef word, Term::Kind kind, const Term *(Parser::*part)()) {
    Terms parts = {(this->*part)()};
    while (take(word))
      parts.push_back((this->*part)());
    return parts.size() == 1 ? parts.front() : make(kind, parts);
  }

  const Term *parseOr() { return parseJoined("or", Term::Or, &Parser::parseAnd); }
  const Term *parseAnd() { return parseJoined("and", Term::And, &Parser::parseNot); }
  const Term *parseNot() {
    return take("not") ? make(Term::Not, nested(&Parser::parseNot)) : parseComparison();
  }

  const Term *parseComparison() {
    struct Relation {
      llvm::StringRef token;
      Term::Kind kind;
      bool isSwapped;
    };
    static constexpr auto relations = std::to_array<Relation>({{"==", Term::Equal},
                                                               {"!=", Term::Unequal},
                                                               {"<=", Term::AtMost},
                                                               {">=", Term::AtMost, true},
                                                               {"<", Term::Less},
                                                               {">", Term::Less, true},
                                                               {"in", Term::In},
                                                               {"not", Term::NotIn}});
    const Term *left = parseSum();
    Terms links;
    while (true) {
      const auto *relation = llvm::find_if(relations, [&](Relation r) { return take(r.token); });
      if (relation == relations.end())
        return links.empty() ? left : links.size() == 1 ? links.front() : make(Term::And, links);
      if (relation->kind == Term::NotIn)
        require("in");
      const Term *right = parseSum();
      // The middle of a chain is evaluated twice, so chains within chains would take for ever.
      if (!links.empty())
        walk(*left, [](const Term &inner) {
          if (inner.kind == Term::And)
            throw SyntaxError{"the middle of a chained comparison must not hold a condition"};
          return true;
        });
      links.push_back(relation->isSwapped ? make(relation->kind, {right, left})
                                          : make(relation->kind, {left, right}));
      left = right;
    }
  }

  const Term *parseSum() {
    const Term *sum = parseProduct();
    while (true) {
      if (take("+"))
        sum = make(Term::Add, {sum, parseProduct()});
      else if (take("-"))
        sum = make(Term::Subtract, {sum, parseProduct()});
      else
        return sum;
    }
  }

  const Term *parseProduct() {
    const Term *product = parseSigned();
    while (true) {
      const Term::Kind kind = take("*")    ? Term::Multiply
                              : take("//") ? Term::FloorDivide
                              : take("/")  ? Term::Divide
                              : take("%")  ? Term::Modulo
                                           : Term::Literal;
      if (kind == Term::Literal)
        return product;
      product = make(kind, {product, parseSigned()});
    }
  }

  const Term *parseSigned() {
    if (!take("-"))
      return parsePower();
    const Term *operand = nested(&Parser::parseSigned);
    return operand->literal.isExact() ? literal(Value::number(0 - operand->literal.low))
                                      : make(Term::Subtract, {literal(Value::number(0)), operand});
  }

  const Term *parsePower() {
    const Term *base = parseIndexed();
    if (!take("**"))
      return base;
    const Term *power = nested(&Parser::parseSigned);
    if (!base->literal.isExact() || !power->literal.isExact())
      throw SyntaxError{"`**` takes two numbers, as in `2**31`"};
    return finite(std::pow(base->literal.low, power->literal.low));
  }

  const Term *finite(double number) {
    if (!std::isfinite(number))
      throw SyntaxError{"a number is out of range"};
    return literal(Value::number(number));
  }

  const Term *parseIndexed() {
    const Term *term = parseAtom();
    while (take("[")) {
      const Term *first =
          rest.ltrim().starts_with(":") ? literal(Value::number(0)) : parseExpression();
      if (take(":"))
        term = make(Term::Slice, {term, first,
                                  rest.ltrim().starts_with("]") ? literal(Value::number(INT32_MAX))
                                                                : parseExpression()});
      else
        term = make(Term::Index, {term, first});
      require("]");
    }
    return term;
  }

  Terms parseItems(llvm::StringRef closing) {
    Terms items;
    while (!take(closing)) {
      items.push_back(parseExpression());
      if (!take(",")) {
        require(closing);
        break;
      }
    }
    return items;
  }

  const Term *parseList() {
    const Terms items = parseItems("]");
    if (llvm::any_of(items, [](const Term *item) { return item->kind != Term::Literal; }))
      return make(Term::List, items);
    return literal(Value::list(llvm::map_to_vector(items, std::mem_fn(&Term::literal)), arena));
  }

  const Term *parseNumber() {
    size_t length = 0;
    while (length < rest.size() &&
           (isWordCharacter(rest[length]) || rest[length] == '.' ||
            (llvm::is_contained("+-", rest[length]) && llvm::toLower(rest[length - 1]) == 'e')))
      ++length;
    double number = 0;
    if (!llvm::to_float(rest.take_front(length), number))
      expected("a number");
    rest = rest.drop_front(length);
    return finite(number);
  }

  const Term *parseAtom() {
    if (take("(")) {
      const Term *inner = parseExpression();
      require(")");
      return inner;
    }
    if (take("["))
      return parseList();
    for (llvm::StringRef quote : {"'", "\""})
      if (take(quote)) {
        const llvm::StringRef text = rest.take_front(rest.find(quote));
        rest = rest.drop_front(text.size());
        require(quote);
        return literal(Value::string(text));
      }
    if (!rest.empty() && llvm::isDigit(rest.front()))
      return parseNumber();
    return parseNamed();
  }

  /// An operand's name, and the steps from it to those of other nodes.
  llvm::StringRef takePath() {
    const llvm::StringRef start = rest.ltrim();
    takeName();
    while (rest.consume_front("."))
      takeName();
    return start.drop_back(rest.size());
  }

  Term *ask(Query query, llvm::StringRef name, const char *start) {
    Term *term = make(Term::Ask);
    term->query = query;
    term->name = name;
    term->spelling = {start, static_cast<size_t>(rest.data() - start)};
    return term;
  }

  const Term *parseNamed() {
    const llvm::StringRef word = takeName();
    if (word == "True" || word == "False")
      return literal(Value::condition(word == "True"));
    if (const auto *known = llvm::find(functionNames, word); known != functionNames.end())
      return parseCall(static_cast<Term::Kind>(Term::Len + (known - functionNames.begin())), word);
    const auto *known = llvm::find(queryNames, word);
    if (known == queryNames.end() && word != "dim")
      rejectName(word);
    const Query query = word == "dim" ? Query::Shape : Query(known - queryNames.begin());
    if (query >= Query::Op)
      return ask(query, "", word.begin());

    require("(");
    const llvm::StringRef name = takePath();
    const Term *axis = word == "dim" ? (require(","), parseExpression()) : nullptr;
    require(")");
    Term *asked = ask(query, name, word.begin());
    if (!axis)
      return asked;
    Term *size = make(Term::Dim, {asked, axis});
    size->spelling = asked->spelling;
    return size;
  }

  [[noreturn]] void rejectName(llvm::StringRef word) {
    if (!rest.ltrim().starts_with("("))
      throw SyntaxError{fmt::format(
          "`{0}` means nothing by itself; write `value({0})`, `attr({0})` or, for text, `'{0}'`",
          word)};
    std::vector<std::string> names(queryNames.begin(), queryNames.end());
    names.insert(names.end(), functionNames.begin(), functionNames.end());
    names.emplace_back("dim");
    throw SyntaxError{llvm::toString(unknownName("function", word, names))};
  }

  const Term *parseCall(Term::Kind kind, llvm::StringRef word) {
    require("(");
    // `len(inputs)` counts operands.
    const llvm::StringRef name = rest.ltrim().take_while(isWordCharacter);
    if (kind == Term::Len && !name.empty() && !llvm::isDigit(name.front()) &&
        rest.ltrim().drop_front(name.size()).ltrim().starts_with(")")) {
      takeName();
      require(")");
      return make(kind, ask(Query::DType, name, word.begin()));
    }
    const Terms arguments = parseItems(")");
    const bool takesSeveral = kind == Term::Min || kind == Term::Max;
    if (arguments.empty() || (arguments.size() > 1 && !takesSeveral))
      throw SyntaxError{
          fmt::format("`{}` takes one argument{}", word, takesSeveral ? " or more" : "")};
    return make(kind, arguments.size() == 1 ? arguments.front() : make(Term::List, arguments));
  }

  llvm::StringRef whole;
  llvm::StringRef rest;
  llvm::BumpPtrAllocator &arena;
  int depth = 0;
};

} // namespace

llvm::Expected<const Term *> parse(llvm::StringRef text, llvm::BumpPtrAllocator &arena) try {
  if (text.size() > maxExpressionLength)
    return makeError("it has more than {} characters", maxExpressionLength);
  return Parser(text, arena).parseAll();
} catch (const SyntaxError &error) {
  return makeError("{}", error.message);
}

const Term &parsed(llvm::StringRef text) {
  static thread_local llvm::StringMap<const Term *, llvm::BumpPtrAllocator> known;
  const Term *&term = known[text];
  if (!term)
    term = llvm::cantFail(parse(text, known.getAllocator()));
  return *term;
}

void walk(const Term &term, llvm::function_ref<bool(const Term &)> visit) {
  if (visit(term))
    for (const Term *operand : term.operands)
      walk(*operand, visit);
}

} // namespace tidy::limits
