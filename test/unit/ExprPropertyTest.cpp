// Builds random expressions beside plain integer arithmetic, and holds every simplification, range,
// bound and printed form to the numbers.

#include "passes/graph/dims/Expr.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace tidy {
namespace {

constexpr size_t pointCount = 24;

/// An expression, and its true value at each sample point.
struct Sample {
  Expr expr;
  std::array<int64_t, pointCount> values{};
};

int64_t pythonDiv(int64_t a, int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

class Generator {
public:
  explicit Generator(unsigned seed) : random(seed) {
    addSymbol("a", 1, 9);
    addSymbol("b", 0, 6);
    addSymbol("c", -5, 5);
    // A count that is at most `a`.
    Sample &count = symbols.emplace_back(context.addSymbol("d", {0, INT64_MAX}, symbols[0].expr));
    for (size_t point = 0; point < pointCount; ++point)
      count.values[point] = pick(0, symbols[0].values[point]);
  }

  Sample make(int depth) {
    if (depth == 0)
      return pick(0, 2) == 0 ? constant(pick(-6, 9)) : symbols[pick(0, 3)];
    const Sample x = make(depth - 1);
    const Sample y = make(static_cast<int>(pick(0, depth - 1)));
    const Sample divisor =
        pick(0, 3) == 0 ? symbols[0] : constant(pick(1, 8) * (pick(0, 4) == 0 ? -1 : 1));
    switch (pick(0, 10)) {
    case 0:
      return combine(x.expr + y.expr, x, y, std::plus());
    case 1:
      return combine(x.expr - y.expr, x, y, std::minus());
    case 2:
      return combine(x.expr * y.expr, x, y, std::multiplies());
    case 3:
      return combine(floorDiv(x.expr, divisor.expr), x, divisor, pythonDiv);
    case 4:
      return combine(floorMod(x.expr, divisor.expr), x, divisor,
                     [](int64_t a, int64_t b) { return a - b * pythonDiv(a, b); });
    case 5:
      return combine(truncDiv(x.expr, divisor.expr), x, divisor, std::divides());
    case 6:
      return combine(min(x.expr, y.expr), x, y,
                     [](int64_t a, int64_t b) { return std::min(a, b); });
    case 7:
      return combine(max(x.expr, y.expr), x, y,
                     [](int64_t a, int64_t b) { return std::max(a, b); });
    case 8:
      return combine(isLess(x.expr, y.expr), x, y, std::less());
    case 9: {
      const Sample flag = combine(isLess(x.expr, y.expr), x, y, std::less());
      return combine(select(flag.expr, y.expr, 3 - flag.expr), flag, y,
                     [](int64_t a, int64_t b) { return a != 0 ? b : 3; });
    }
    default:
      return combine(isEqual(x.expr, y.expr), x, y, std::equal_to());
    }
  }

  /// Through its text, so that the printer and the parser are under test too.
  int64_t evaluate(Expr expr, size_t point) const {
    auto lookUp = [&](llvm::StringRef name) -> llvm::Expected<Expr> {
      return symbols[name.front() - 'a'].values[point];
    };
    return *llvm::cantFail(parseExpr(expr.str(), lookUp)).constant();
  }

private:
  int64_t pick(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  }

  void addSymbol(const char *name, int64_t low, int64_t high) {
    Sample &symbol =
        symbols.emplace_back(context.addSymbol(name, {low < 0 ? INT64_MIN : low, INT64_MAX}));
    for (int64_t &value : symbol.values)
      value = pick(low, high);
  }

  static Sample constant(int64_t value) {
    Sample sample{value};
    sample.values.fill(value);
    return sample;
  }

  static Sample combine(Expr expr, const Sample &x, const Sample &y, auto operation) {
    Sample result{expr};
    for (size_t point = 0; point < pointCount; ++point)
      result.values[point] = operation(x.values[point], y.values[point]);
    return result;
  }

  std::mt19937 random;
  ExprContext context;
  std::vector<Sample> symbols;
};

TEST(ExprPropertyTest, AgreesWithIntegerArithmetic) {
  constexpr unsigned seedCount = 3000;
  unsigned expressed = 0;
  for (unsigned seed = 0; seed < seedCount; ++seed) {
    Generator generator(seed);
    const Sample sample = generator.make(static_cast<int>(1 + seed % 4));
    if (!sample.expr.isValid())
      continue;
    ++expressed;
    SCOPED_TRACE("seed " + std::to_string(seed) + ": " + sample.expr.str());
    const Interval range = rangeOf(sample.expr);
    const std::optional<Expr> bound = upperBound(sample.expr, [](SymbolId id) { return id < 2; });
    for (size_t point = 0; point < pointCount; ++point) {
      const int64_t truth = sample.values[point];
      ASSERT_EQ(generator.evaluate(sample.expr, point), truth);
      ASSERT_LE(range.low, truth);
      ASSERT_GE(range.high, truth);
      if (bound)
        ASSERT_GE(generator.evaluate(*bound, point), truth) << bound->str();
    }
  }
  EXPECT_GT(expressed, seedCount * 95 / 100);
}

} // namespace
} // namespace tidy
