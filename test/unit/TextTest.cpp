#include "lint/support/Text.h"

#include <gtest/gtest.h>

namespace tidy {
namespace {

TEST(TextTest, PrintableKeepsLettersAndEscapesControls) {
  EXPECT_EQ(printable("Modèle/重み"), "Modèle/重み");
  EXPECT_EQ(printable("a\nb\x1b[31m"), "a\\nb\\u{1b}[31m");
  EXPECT_EQ(printable("\xC2\x9B"), "\\u{9b}");
  EXPECT_EQ(printable("a\xFF\xE2"), "a\\xff\\xe2");
}

TEST(TextTest, ShellWordsAreQuotedOnlyIfNeeded) {
  EXPECT_EQ(shellWord("total=past+seq"), "total=past+seq");
  EXPECT_EQ(shellWord("it's $(here)"), "'it'\\''s $(here)'");
  EXPECT_EQ(shellWord(""), "''");
}

TEST(TextTest, ListsAreCutShort) {
  EXPECT_EQ(listed({"a", "b", "c"}), "`a`, `b` and `c`");
  EXPECT_EQ(listed({"a", "b", "c", "d", "e"}), "`a`, `b`, `c` and 2 more");
}

} // namespace
} // namespace tidy
