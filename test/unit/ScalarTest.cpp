#include "passes/graph/facts/Scalar.h"

#include <gtest/gtest.h>

#include <cmath>

namespace tidy {
namespace {

class ScalarTest : public testing::Test {
protected:
  static std::string asSize(const Scalar &value) {
    return value.castTo(DType::Int64).integer().str();
  }

  ExprContext context;
  Scalar height = Scalar(context.addSymbol("h", {1, INT64_MAX})).castTo(DType::Float32);
};

TEST_F(ScalarTest, FollowsFloatArithmeticThatCannotRound) {
  EXPECT_EQ(asSize(height * Scalar::ofReal(0.5)), "h // 2");
  EXPECT_EQ(asSize(height * Scalar::ofReal(1.5)), "(3 * h) // 2");
  EXPECT_EQ(asSize((height / Scalar::ofReal(3)).ceil()), "(h + 2) // 3");
}

TEST_F(ScalarTest, GivesUpWhereRoundingMatters) {
  EXPECT_EQ(asSize(height * Scalar::ofReal(0.7F)), "?");
  EXPECT_EQ(asSize(height / Scalar::ofReal(3) * Scalar::ofReal(3)), "?");
  EXPECT_EQ(asSize(height.castTo(DType::Float16)), "?");
}

TEST_F(ScalarTest, RoundsConstantsAsTheirTypeDoes) {
  Scalar product = Scalar::ofReal(10) * Scalar::ofReal(0.7F);
  EXPECT_EQ(asSize(product.storedAs(DType::Float32)), "7");
  EXPECT_EQ(asSize(product.storedAs(DType::Float64)), "6");
  EXPECT_EQ(asSize(Scalar(Expr(2049)).castTo(DType::Float16)), "2048");
}

TEST_F(ScalarTest, NarrowingWrapsIntegersAndRefusesFloats) {
  EXPECT_EQ(Scalar(Expr(INT64_MAX)).castTo(DType::Int32).integer().constant(), -1);
  EXPECT_EQ(Scalar(Expr(-1)).castTo(DType::UInt8).integer().constant(), 255);
  EXPECT_FALSE(Scalar::ofReal(1e30).castTo(DType::Int64).isKnown());
  EXPECT_FALSE(Scalar::ofReal(NAN).castTo(DType::Int64).isKnown());
  EXPECT_FALSE(height.castTo(DType::Int8).isKnown());
}

} // namespace
} // namespace tidy
