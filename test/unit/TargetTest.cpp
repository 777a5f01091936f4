#include "lint/TargetFile.h"

#include "onnx_import/Schema.h"

#include <gtest/gtest.h>

namespace tidy {
namespace {

std::vector<Target> allTargets() {
  std::vector<Target> targets;
  for (const std::string &name : llvm::cantFail(targetNames()))
    if (llvm::Error error = loadTarget(name).moveInto(targets.emplace_back()))
      ADD_FAILURE() << llvm::toString(std::move(error));
  return targets;
}

/// The error for the default target's file with one piece of it replaced.
std::string errorAfterEdit(std::string_view from, std::string_view to) {
  std::string text(findEmbedded("targets/stacks", defaultTarget)->contents);
  text.replace(text.find(from), from.size(), to);
  llvm::Expected<Stack> stack = parseStack({"edited.toml", text});
  return stack ? "" : llvm::toString(stack.takeError());
}

TEST(TargetTest, NamesInTheFilesAreReal) {
  std::vector<std::string> dtypes;
  for (int64_t code = 1; dtypeFromCode(code) != DType::Unknown; ++code)
    dtypes.push_back(nameOf(dtypeFromCode(code)).str());
  auto isOperator = [](llvm::StringRef name) {
    return name.contains('.') || findSchema("", name, 1);
  };

  std::vector<Target> targets = allTargets();
  EXPECT_GE(targets.size(), 5U);
  for (const Target &target : targets) {
    SCOPED_TRACE(target.name);
    for (const DTypeRule &rule : target.stack.dtypes) {
      for (const std::string &name : rule.names)
        EXPECT_TRUE(llvm::is_contained(dtypes, name)) << name;
      for (const std::string &name : rule.exceptOps)
        EXPECT_TRUE(isOperator(name)) << name;
    }
    for (llvm::StringRef name : target.stack.bridge.keys())
      EXPECT_TRUE(isOperator(name)) << name.str();
  }
}

TEST(TargetTest, NoListPassesAnOperatorThatNobodyHas) {
  auto noAttribute = [](llvm::StringRef) { return std::optional<std::string>(); };
  for (const Target &target : allTargets())
    if (target.stack.vocabulary != Vocabulary::Any)
      EXPECT_NE(target.stack.judge({"acme.Frob", false, 1, noAttribute}).support,
                Support::Supported)
          << target.name;
}

TEST(TargetTest, BridgeNeedsTheRankWhereItMatters) {
  const Stack stack = llvm::cantFail(loadTarget("tpu-v5e")).stack;
  auto nearest = [](llvm::StringRef name) {
    return name == "mode" ? std::optional<std::string>("nearest") : std::nullopt;
  };
  EXPECT_EQ(stack.judge({"Resize", true, 4, nearest}).support, Support::Supported);
  EXPECT_EQ(stack.judge({"Resize", true, std::nullopt, nearest}).support, Support::Unknown);
}

TEST(TargetTest, MistakesNameTheirLine) {
  EXPECT_EQ(errorAfterEdit("format = 1", "format = 2"),
            "edited.toml:1: this release reads only `format = 1`");
  EXPECT_EQ(errorAfterEdit("title =", "titel ="),
            "edited.toml:2: unknown key `titel`; did you mean `title`?");
  EXPECT_EQ(errorAfterEdit("\"refuses\"", "\"refuse\""),
            "edited.toml:10: unknown effect `refuse`; did you mean `refuses`?");
  EXPECT_EQ(errorAfterEdit("source = \"policy\"", "source = \"rumour\""),
            "edited.toml:12: there is no [source.rumour]");
  EXPECT_EQ(errorAfterEdit("source = \"policy\"", ""), "edited.toml:9: missing key `source`");
}

} // namespace
} // namespace tidy
