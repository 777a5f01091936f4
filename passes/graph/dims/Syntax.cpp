// Expressions as text, in Python's syntax.

#include "lint/support/Text.h"
#include "passes/graph/dims/Polynomial.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

/// In brackets unless it is a name, a call or a number.
std::string grouped(Expr expr) {
  const Atom *atom = loneAtom(expr);
  bool isPrimary = atom ? atom->kind != Atom::FloorDiv : expr.isConstant() && expr.offset >= 0;
  return isPrimary ? expr.str() : "(" + expr.str() + ")";
}

std::string textOf(const Atom &atom) {
  if (atom.kind == Atom::Symbol)
    return atom.name;
  if (atom.kind == Atom::FloorDiv)
    return grouped(atom.operands[0]) + " // " + grouped(atom.operands[1]);
  // `join` reads a lazy range twice, which would double the work at each level of nesting.
  std::string list = llvm::join(llvm::map_to_vector(atom.operands, std::mem_fn(&Expr::str)), ", ");
  if (atom.kind == Atom::Broadcast)
    return fmt::format("min(max({}), {})", list,
                       llvm::join(llvm::map_to_vector(atom.operands, grouped), " * "));
  return fmt::format("{}({})", atom.kind == Atom::Min ? "min" : "max", list);
}

/// Without its sign. `negatedFirst` says that a unary minus precedes it, which binds before `//`.
std::string textOf(const Term &term, bool negatedFirst) {
  llvm::SmallVector<std::string> parts;
  if (term.factors.empty() || (term.coefficient != 1 && term.coefficient != -1))
    parts.push_back(std::to_string(llvm::AbsoluteValue(term.coefficient)));
  bool standsAlone = parts.empty() && term.factors.size() == 1 && !negatedFirst;
  for (const Atom *factor : llvm::reverse(term.factors))
    parts.push_back(factor->kind == Atom::FloorDiv && !standsAlone ? "(" + textOf(*factor) + ")"
                                                                   : textOf(*factor));
  return llvm::join(parts, " * ");
}

class Parser {
public:
  Parser(llvm::StringRef text, llvm::function_ref<llvm::Expected<Expr>(llvm::StringRef)> lookUp)
      : rest(text), lookUp(lookUp) {}

  llvm::Expected<Expr> parseAll() {
    Expr result = parseSum();
    if (!rest.trim().empty())
      expected("an operator (+ - * // %)");
    if (problem.empty() && !result.isValid())
      problem = "it overflows, divides by zero or is too long";
    if (!problem.empty())
      return makeError("{}", problem);
    return result;
  }

private:
  bool take(llvm::StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  /// Keeps the first problem, and ends the input so that every caller returns.
  Expr fail(std::string message) {
    if (problem.empty())
      problem = std::move(message);
    rest = "";
    return Expr::unknown();
  }

  Expr expected(llvm::StringRef what) {
    return fail(rest.empty() ? fmt::format("expected {} at the end", what)
                             : fmt::format("expected {} at `{}`", what, rest.take_front(20)));
  }

  Expr parseSum() {
    Expr sum = parseProduct();
    while (true) {
      if (take("+"))
        sum = sum + parseProduct();
      else if (take("-"))
        sum = sum - parseProduct();
      else
        return sum;
    }
  }

  Expr parseProduct() {
    Expr result = parseNested();
    while (true) {
      if (take("*"))
        result = result * parseNested();
      else if (take("//"))
        result = floorDiv(result, parseNested());
      else if (take("%"))
        result = floorMod(result, parseNested());
      else
        return result;
    }
  }

  Expr parseNested() {
    constexpr int maxDepth = 100;
    if (++depth > maxDepth)
      return fail("it is nested too deeply");
    Expr result = parseFactor();
    --depth;
    return result;
  }

  Expr closed(Expr inner) { return take(")") ? inner : expected("`)`"); }

  Expr parseFactor() {
    if (take("-"))
      return -parseNested();
    if (take("("))
      return closed(parseSum());
    llvm::StringRef word = rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    if (word.empty())
      return expected("a number or a dimension");
    rest = rest.drop_front(word.size());
    if (int64_t number = 0; llvm::isDigit(word.front()))
      return word.getAsInteger(10, number) ? fail(fmt::format("`{}` is not a size", word)) : number;
    if ((word == "min" || word == "max") && take("(")) {
      Expr result = parseSum();
      while (take(","))
        result = word == "min" ? min(result, parseSum()) : max(result, parseSum());
      return closed(result);
    }
    llvm::Expected<Expr> value = lookUp(word);
    return value ? *value : fail(llvm::toString(value.takeError()));
  }

  llvm::StringRef rest;
  llvm::function_ref<llvm::Expected<Expr>(llvm::StringRef)> lookUp;
  std::string problem;
  int depth = 0;
};

} // namespace

std::string Expr::str() const {
  if (isConstant())
    return std::to_string(offset);
  if (!isValid())
    return "?";
  // Symbols in the order of their creation, and a positive term first if there is one.
  Terms terms = termsOf(*this);
  std::reverse(terms.begin(), terms.begin() + std::ssize(polynomial->terms));
  std::ranges::stable_partition(terms, [](const Term &term) { return term.coefficient > 0; });
  std::string text;
  for (const Term &term : terms) {
    bool isFirst = text.empty();
    if (term.coefficient < 0)
      text += isFirst ? "-" : " - ";
    else if (!isFirst)
      text += " + ";
    text += textOf(term, isFirst && term.coefficient < 0);
  }
  return text;
}

llvm::Expected<Expr> parseExpr(llvm::StringRef text,
                               llvm::function_ref<llvm::Expected<Expr>(llvm::StringRef)> lookUp) {
  return Parser(text, lookUp).parseAll();
}

} // namespace tidy
