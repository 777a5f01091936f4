#include "passes/graph/dims/Expr.h"

#include "lint/support/Text.h"

#include <gtest/gtest.h>

namespace tidy {

// GoogleTest looks this name up.
// NOLINTNEXTLINE(readability-identifier-naming)
static void PrintTo(Expr expr, std::ostream *out) { *out << expr.str(); }

namespace {

class ExprTest : public testing::Test {
protected:
  std::string parsed(llvm::StringRef text) {
    llvm::Expected<Expr> result =
        parseExpr(text, [&](llvm::StringRef name) -> llvm::Expected<Expr> {
          if (name == "seq" || name == "batch")
            return name == "seq" ? seq : batch;
          return makeError("no `{}`", name);
        });
    return result ? result->str() : llvm::toString(result.takeError());
  }

  ExprContext context;
  Expr batch = context.addSymbol("batch", {1, INT64_MAX});
  Expr seq = context.addSymbol("seq", {1, INT64_MAX});
  Expr past = context.addSymbol("past", {0, INT64_MAX});
};

TEST_F(ExprTest, EqualPolynomialsAreIdentical) {
  EXPECT_EQ((batch + 1) * (seq + 2), seq * batch + seq + batch * 2 + 2);
  EXPECT_EQ(seq + past - seq, past);
  EXPECT_EQ(seq - seq, 0);
}

TEST_F(ExprTest, DivisionCancelsFactors) {
  EXPECT_EQ(floorDiv(batch * seq * 768, batch * 12), seq * 64);
  EXPECT_EQ(floorDiv(batch * (seq + past) * 8, (seq + past) * 4), batch * 2);
  EXPECT_EQ(floorDiv(seq * 4 + 3, 2), seq * 2 + 1);
  EXPECT_EQ(floorMod(seq * 6 + 5, 3), 2);
}

TEST_F(ExprTest, ChainOfStridesStaysOneDivision) {
  Expr size = seq;
  for (int layer = 0; layer < 5; ++layer)
    size = floorDiv(size - 1, 2) + 1;
  EXPECT_EQ(size.str(), "(seq + 31) // 32");
}

TEST_F(ExprTest, PaddingToAMultipleDividesExactly) {
  EXPECT_EQ(floorDiv(seq + floorMod(-seq, 8), 8), ceilDiv(seq, 8));
}

TEST_F(ExprTest, ConstantsDivideAsInPythonAndC) {
  EXPECT_EQ(floorDiv(-7, 2), -4);
  EXPECT_EQ(floorMod(-7, 2), 1);
  EXPECT_EQ(floorMod(7, -2), -1);
  EXPECT_EQ(truncDiv(-7, 2), -3);
  EXPECT_FALSE(floorDiv(seq, 0).isValid());
}

TEST_F(ExprTest, MinAndMaxUseWhatIsProvable) {
  EXPECT_EQ(min(seq, 1), 1);
  EXPECT_EQ(min(past, 1).str(), "min(past, 1)");
  EXPECT_EQ(max(floorDiv(seq, 2) * 2, seq), seq);
  EXPECT_EQ(max(min(seq, 512), seq), seq);
  EXPECT_EQ(min(batch * seq, batch), batch);
  EXPECT_EQ(max(seq, batch), max(batch, seq));
}

TEST_F(ExprTest, EqualityIsThreeValued) {
  EXPECT_EQ(areEqual(seq, seq), true);
  EXPECT_EQ(areEqual(seq + past, past), false);
  EXPECT_EQ(areEqual(seq + past, seq), std::nullopt);
  EXPECT_EQ(areEqual(Expr::unknown(), Expr::unknown()), std::nullopt);
}

TEST_F(ExprTest, BroadcastOfZeroAndOneIsZero) {
  EXPECT_EQ(broadcastSize(batch, seq), max(batch, seq));
  EXPECT_EQ(broadcastSize(past, seq).str(), "min(max(seq, past), seq * past)");
  EXPECT_EQ(broadcastSize(broadcastSize(past, seq), past), broadcastSize(past, seq));
  EXPECT_EQ(broadcastSize(past, 7), 7);
}

TEST_F(ExprTest, OverflowIsKeptApartFromUnknown) {
  EXPECT_EQ(Expr(INT64_MAX) + 1, Expr::overflow());
  EXPECT_EQ(Expr(1LL << 40) * (1LL << 40) + seq, Expr::overflow());
  EXPECT_EQ(-Expr(INT64_MIN), Expr::overflow());
  EXPECT_EQ(seq * (1LL << 40) * (1LL << 40), Expr::unknown());
}

TEST_F(ExprTest, GrowthIsLimited) {
  Expr size = seq + batch + past;
  for (int step = 0; step < 200; ++step)
    size = size * size + floorDiv(size, 3);
  EXPECT_FALSE(size.isValid());
}

TEST_F(ExprTest, AssumptionsNarrowLaterAnswers) {
  EXPECT_EQ(areEqual(seq - 2, -1), std::nullopt);
  assumeAtLeast(seq - 2, 0);
  EXPECT_EQ(areEqual(seq - 2, -1), false);
}

TEST_F(ExprTest, UpperBoundsDropOtherSymbols) {
  Expr count = context.addSymbol("count", {0, INT64_MAX}, batch * seq);
  Expr anything = context.addSymbol("anything", {});
  auto isInput = [](SymbolId symbol) { return symbol < 3; };
  EXPECT_EQ(upperBound(count * 4 + 1, isInput), batch * seq * 4 + 1);
  EXPECT_EQ(upperBound(seq - count, isInput), seq);
  EXPECT_EQ(upperBound(min(anything, seq), isInput), seq);
  EXPECT_EQ(upperBound(anything + seq, isInput), std::nullopt);
}

TEST_F(ExprTest, ExitTestsAreSolvedForTheTripCount) {
  Expr trip = context.addSymbol("trip", {0, INT64_MAX});
  EXPECT_EQ(runLength(isLess(trip * 2, seq), trip), ceilDiv(seq, 2));
  EXPECT_EQ(runLength(min(isLess(trip, seq), isLess(trip, batch)), trip), min(seq, batch));
  EXPECT_FALSE(runLength(isLess(seq, trip), trip).isValid());
  EXPECT_FALSE(runLength(isLess(trip * trip, seq), trip).isValid());
}

TEST_F(ExprTest, ASelectOnParityStaysLinear) {
  const Expr odd = floorMod(seq, 2);
  const Expr end = select(isEqual(odd, 0), INT32_MAX, -odd);
  EXPECT_EQ(multiplesOf(end, INT32_MAX), 1 - odd);
  EXPECT_EQ(end - (1 - odd) * INT32_MAX, -odd);
}

TEST_F(ExprTest, PrintsWithPythonPrecedence) {
  EXPECT_EQ((floorDiv(seq, 2) * 3).str(), "3 * (seq // 2)");
  EXPECT_EQ((-floorDiv(seq, 2)).str(), "-(seq // 2)");
  EXPECT_EQ((512 - seq).str(), "512 - seq");
  EXPECT_EQ(floorDiv(seq, batch * 2).str(), "seq // (2 * batch)");
}

TEST_F(ExprTest, ParserSaysWhatIsWrong) {
  EXPECT_EQ(parsed(" 2*(seq+1) // 2 "), "seq + 1");
  EXPECT_EQ(parsed("seq +"), "expected a number or a dimension at the end");
  EXPECT_EQ(parsed("seq / 2"), "expected an operator (+ - * // %) at `/ 2`");
  EXPECT_EQ(parsed("12x"), "`12x` is not a size");
  EXPECT_EQ(parsed("width"), "no `width`");
  EXPECT_EQ(parsed("seq // 0"), "it overflows, divides by zero or is too long");
  EXPECT_EQ(parsed(std::string(100'000, '(')), "it is nested too deeply");
}

} // namespace
} // namespace tidy
