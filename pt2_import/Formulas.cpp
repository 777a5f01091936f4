#include "pt2_import/Formulas.h"

#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace tidy {
namespace {

/// Some translations repeat an operand, so nesting could double the text at each level.
constexpr size_t maxFormulaLength = 2000;
constexpr int maxFormulaDepth = 40;

/// Sizes pass through floats, as in `floor(height * 1.5)`. The denominator is positive.
struct Ratio {
  std::string above;
  std::string below = "1";

  bool isInteger() const { return below == "1"; }
};
using Term = std::optional<Ratio>;

std::string times(const std::string &a, const std::string &b) {
  return a == "1" ? b : b == "1" ? a : fmt::format("({} * {})", a, b);
}

Ratio sumOf(const Ratio &a, const Ratio &b) {
  return {fmt::format("({} + {})", times(a.above, b.below), times(b.above, a.below)),
          times(a.below, b.below)};
}

Ratio productOf(const Ratio &a, const Ratio &b) {
  return {times(a.above, b.above), times(a.below, b.below)};
}

/// Only a float with a short binary fraction gives the same sizes as exact arithmetic does.
Term ratioOfFloat(llvm::StringRef text) {
  double value = 0;
  if (!llvm::to_float(text, value) || !(std::abs(value) < 1e9))
    return std::nullopt;
  for (int64_t scale = 1; scale <= 1024; scale *= 2, value *= 2)
    if (value == std::floor(value))
      return Ratio{std::to_string(static_cast<int64_t>(value)), std::to_string(scale)};
  return std::nullopt;
}

Term applyToOne(llvm::StringRef function, const Ratio &value) {
  const auto &[above, below] = value;
  const bool truncates = function == "TruncToInt" || function == "TruncToFloat";
  const bool floors = function == "FloorToInt" || function == "floor";
  const bool ceils = function == "CeilToInt" || function == "ceiling";
  if (isAmongWords(function, "Integer Float ToFloat Identity") ||
      (value.isInteger() && (truncates || floors || ceils)))
    return value;
  if (truncates)
    return Ratio{fmt::format("(max({0}, 0) // {1} - max(-{0}, 0) // {1})", above, below)};
  if (floors)
    return Ratio{fmt::format("({} // {})", above, below)};
  if (ceils)
    return Ratio{fmt::format("(-(-{} // {}))", above, below)};
  if (function == "Abs")
    return Ratio{fmt::format("max({0}, -{0})", above), below};
  return function == "Not" ? Term(Ratio{fmt::format("(1 - {})", above)}) : std::nullopt;
}

Term applyToTwo(llvm::StringRef function, const Ratio &a, const Ratio &b) {
  if (function == "Add")
    return sumOf(a, b);
  if (function == "Mul")
    return productOf(a, b);
  if (isAmongWords(function, "Rational IntTrueDiv FloatTrueDiv"))
    return b.above.find('-') == std::string::npos ? Term(productOf(a, {b.below, b.above}))
                                                  : std::nullopt;
  if (!a.isInteger() || !b.isInteger())
    return std::nullopt;
  if (unsigned power = 0; isAmongWords(function, "Pow PowByNatural") &&
                          llvm::to_integer(b.above, power, 10) && power <= 8) {
    Ratio result{"1"};
    while (power-- > 0)
      result = productOf(result, a);
    return result;
  }
  constexpr auto patterns = std::to_array<std::pair<llvm::StringRef, std::string_view>>({
      {"FloorDiv CleanDiv", "({0} // {1})"},
      {"CeilDiv", "(-(-{0} // {1}))"},
      {"Mod PythonMod", "({0} % {1})"},
      {"Max Or", "max({0}, {1})"},
      {"Min And", "min({0}, {1})"},
      {"StrictGreaterThan", "min(max({0} - {1}, 0), 1)"},
      {"GreaterThan", "min(max({0} - {1} + 1, 0), 1)"},
      {"StrictLessThan", "min(max({1} - {0}, 0), 1)"},
      {"LessThan", "min(max({1} - {0} + 1, 0), 1)"},
      {"Unequality", "min(max({0} - {1}, {1} - {0}), 1)"},
      {"Equality", "(1 - min(max({0} - {1}, {1} - {0}), 1))"},
  });
  for (const auto &[functions, pattern] : patterns)
    if (isAmongWords(function, functions))
      return Ratio{fmt::format(fmt::runtime(pattern), a.above, b.above)};
  return std::nullopt;
}

bool isWordPart(char c) { return llvm::isAlnum(c) || c == '_'; }

/// As `s54`, `u0` and `zuf0` are. No such name can be taken for a number or a function.
bool isSymbolName(llvm::StringRef name) {
  return !name.empty() && llvm::isAlpha(name.front()) && llvm::isDigit(name.back()) &&
         llvm::all_of(name, isWordPart);
}

/// Gives up at the first thing that has no formula.
class SympyReader {
public:
  explicit SympyReader(llvm::StringRef text) : rest(text) {}

  Term readAll() {
    Term term = read(0);
    return term && term->isInteger() && rest.empty() ? term : std::nullopt;
  }

private:
  Term read(int depth) {
    if (rest.consume_front("'")) {
      const llvm::StringRef text = rest.split('\'').first;
      rest = rest.split('\'').second;
      return isSymbolName(text) ? Ratio{text.str()} : ratioOfFloat(text);
    }
    if (int64_t number = 0; !rest.consumeInteger(10, number))
      return Ratio{std::to_string(number)};
    const llvm::StringRef function = rest.take_while(isWordPart);
    rest = rest.drop_front(function.size());
    if (function.equals_insensitive("true") || function.equals_insensitive("false"))
      return Ratio{function.equals_insensitive("true") ? "1" : "0"};
    if (depth > maxFormulaDepth || !rest.consume_front("("))
      return std::nullopt;

    Term result = read(depth + 1);
    if (function == "Symbol" || function == "Float") {
      // The other arguments are assumptions, or the precision.
      rest = rest.split(')').second;
      return result;
    }
    if (result && rest.starts_with(")"))
      result = applyToOne(function, *result);
    while (isShort(result) && rest.consume_front(", ")) {
      const Term next = read(depth + 1);
      result = next ? applyToTwo(function, *result, *next) : std::nullopt;
    }
    return isShort(result) && rest.consume_front(")") ? result : std::nullopt;
  }

  static bool isShort(const Term &term) {
    return term && term->above.size() + term->below.size() <= maxFormulaLength;
  }

  llvm::StringRef rest;
};

} // namespace

llvm::StringRef Formulas::translate(llvm::StringRef sympy) {
  const auto [entry, isNew] = translated.try_emplace(sympy);
  std::string &formula = entry->second;
  if (!isNew)
    return formula;
  // The number tells apart two such sizes that have the same symbols.
  formula = fmt::format("{}{}", ir::noFormula, translated.size());
  for (llvm::StringRef piece : llvm::split(sympy, '\''))
    if (isSymbolName(piece)) {
      const auto symbol = symbols.try_emplace(piece).first;
      symbol->second.name = symbol->first();
      symbol->second.isFromData = piece.starts_with("u") || piece.starts_with("zuf");
      if (formula.size() < maxFormulaLength)
        formula += " " + piece.str();
    }
  if (const Term term = SympyReader(sympy).readAll())
    formula = term->above;
  return formula;
}

} // namespace tidy
