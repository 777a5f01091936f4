#include "lint/constraints/Expression.h"
#include "lint/support/Text.h"

#include "llvm/ADT/StringMap.h"

#include <gtest/gtest.h>

#include <random>

namespace tidy::limits {
namespace {

/// Gives one answer for a name, whatever is asked.
class Names : public Subject {
public:
  Value ask(Query, llvm::StringRef name) override { return values.lookup(name); }
  llvm::StringMap<Value> values;
};

Truth truthOfText(llvm::StringRef text, IfAbsent ifAbsent = IfAbsent::Holds) {
  Names names;
  names.values["open"] = Value::unknown();
  names.values["digit"] = Value::between(0, 9);
  names.values["seq"] = {Value::Number, 1, std::numeric_limits<double>::infinity(), "seq"};
  names.values["pads"] = parsed("[0, 1, 2, 31]").literal;
  return decide(parsed(text), names, ifAbsent);
}

std::string errorOf(llvm::StringRef text) {
  llvm::BumpPtrAllocator arena;
  return llvm::toString(parse(text, arena).takeError());
}

TEST(LimitTest, MeansWhatPythonDoes) {
  for (const char *text : {"1 + 2 * 3 == 7",
                           "-7 // 2 == -4",
                           "-7 % 3 == 2",
                           "7 / 2 == 3.5",
                           "-2**2 == -4",
                           "1e-4 < 0.001",
                           "1 < 2 < 3",
                           "not 1 < 3 < 2",
                           "not 1 == 2",
                           "(1 if 0 else 2) == 2",
                           "'a' in ['a', \"b\"]",
                           "3 not in [1, 2,]",
                           "[1, 2, 3][-1] == 3",
                           "[1, 2, 3][1:] == [2, 3]",
                           "[1, 2, 3][:-2] == [1]",
                           "len([1, 2, 3][2:1]) == 0",
                           "[1, 2] != [1, 3]",
                           "[1, 2] != [1]",
                           "[1, 2] in [[0], [1, 2]]",
                           "min(3, 1, 2) == 1",
                           "prod([]) == 1",
                           "abs(-2) + floor(2.5) == 4",
                           "True and not False"})
    EXPECT_EQ(truthOfText(text), Truth::True) << text;
}

TEST(LimitTest, ListsAreComparedByElement) {
  EXPECT_EQ(truthOfText("attr(pads) < 32"), Truth::True);
  EXPECT_EQ(truthOfText("attr(pads) < 31"), Truth::False);
  EXPECT_EQ(truthOfText("any(attr(pads) > 30)"), Truth::True);
  EXPECT_EQ(truthOfText("attr(pads) in [0, 1, 2]"), Truth::False);
  EXPECT_EQ(truthOfText("attr(pads)[:2] + attr(pads)[2:] == [2, 32]"), Truth::True);
}

TEST(LimitTest, HasThreeValues) {
  EXPECT_EQ(truthOfText("value(open) < 1"), Truth::Unknown);
  EXPECT_EQ(truthOfText("not value(open) < 1"), Truth::Unknown);
  EXPECT_EQ(truthOfText("value(open) < 1 and 2 < 1"), Truth::False);
  EXPECT_EQ(truthOfText("value(open) < 1 or 1 < 2"), Truth::True);
  EXPECT_EQ(truthOfText("value(digit) * 2 <= 18"), Truth::True);
  EXPECT_EQ(truthOfText("value(digit) * 2 <= 17"), Truth::Unknown);
  EXPECT_EQ(truthOfText("value(seq) == value(seq)"), Truth::True);
  EXPECT_EQ(truthOfText("value(digit) == value(digit)"), Truth::Unknown);
  EXPECT_EQ(truthOfText("1 // 0 == 0"), Truth::Unknown);
}

TEST(LimitTest, WhatIsAbsentBreaksNoRule) {
  for (const char *text : {"rank(bias) == 1", "not rank(bias) == 1", "attr(pads)[9] > 0"}) {
    EXPECT_EQ(truthOfText(text, IfAbsent::Holds), Truth::True) << text;
    EXPECT_EQ(truthOfText(text, IfAbsent::Fails), Truth::False) << text;
  }
}

TEST(LimitTest, MistakesAreNamed) {
  EXPECT_EQ(errorOf("rank(X) <"), "expected a name or a value at the end");
  EXPECT_EQ(errorOf("rank(X) = 4"), "expected an operator at character 9, `= 4`");
  EXPECT_EQ(errorOf("rnak(X)"), "unknown function `rnak`; did you mean `rank`?");
  EXPECT_EQ(errorOf("'open"), "expected `'` at the end");
  EXPECT_EQ(errorOf("9**999"), "a number is out of range");
  EXPECT_EQ(errorOf(std::string(40, '(') + "1"), "it has more than 32 levels of nesting");
  EXPECT_EQ(errorOf(std::string(2001, '1')), "it has more than 2000 characters");
}

class RandomLimits {
public:
  explicit RandomLimits(unsigned seed) : random(seed) {}

  int pick(int lowest, int highest) {
    return std::uniform_int_distribution(lowest, highest)(random);
  }

  std::string number(int depth) {
    constexpr std::array forms = {"({} + {})",   "({} - {})",   "({} * {})",
                                  "({} // {})",  "({} / {})",   "({} % {})",
                                  "min({}, {})", "max({}, {})", "abs({} - {})"};
    if (depth == 0)
      return pick(0, 1) ? fmt::format("value({})", "ab"[pick(0, 1)]) : std::to_string(pick(-4, 6));
    return fill(forms[pick(0, forms.size() - 1)], [&] { return number(pick(0, depth - 1)); });
  }

  std::string condition(int depth) {
    constexpr std::array comparisons = {"{} < {}", "{} <= {}", "{} == {}", "{} != {}",
                                        "{} in [0, {}]"};
    constexpr std::array joins = {"({} and {})", "({} or {})", "(not {} or {})",
                                  "({} if {} else True)"};
    return depth == 0
               ? fill(comparisons[pick(0, comparisons.size() - 1)], [&] { return number(2); })
               : fill(joins[pick(0, joins.size() - 1)], [&] { return condition(depth - 1); });
  }

private:
  static std::string fill(const char *form, llvm::function_ref<std::string()> part) {
    const std::string first = part();
    return fmt::format(fmt::runtime(form), first, part());
  }

  std::mt19937 random;
};

TEST(LimitTest, AnAnswerForRangesHoldsForEveryValueInThem) {
  size_t decided = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    RandomLimits random(seed);
    const std::string text = random.condition(seed % 3);
    const int a = random.pick(-5, 5);
    const int b = random.pick(-5, 5);
    Names names;
    names.values = {{"a", Value::between(a, a + 3)}, {"b", Value::between(b, b + 2)}};
    const Truth claimed = decide(parsed(text), names, IfAbsent::Holds);
    if (claimed == Truth::Unknown)
      continue;
    ++decided;
    for (int x = a; x <= a + 3; ++x)
      for (int y = b; y <= b + 2; ++y) {
        names.values = {{"a", Value::number(x)}, {"b", Value::number(y)}};
        ASSERT_EQ(decide(parsed(text), names, IfAbsent::Holds), claimed)
            << text << " at " << x << ", " << y;
      }
  }
  EXPECT_GT(decided, 1000U);
}

} // namespace
} // namespace tidy::limits
