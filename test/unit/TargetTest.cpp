#include "passes/graph/support/NodeSubject.h"

#include "llvm/Support/FileSystem.h"

#include <gtest/gtest.h>

namespace tidy {
namespace {

/// The build checks all but the names, for which it would need ONNX.
TEST(TargetTest, NamesInTheBuiltInFilesAreReal) {
  size_t count = 0;
  std::error_code error;
  for (llvm::sys::fs::directory_iterator file(TENSOR_TIDY_TARGETS "/stacks", error), end;
       file != end && !error; file.increment(error), ++count)
    EXPECT_EQ(llvm::toString(loadTarget(file->path(), &onnxLexicon()).takeError()), "");
  EXPECT_GE(count, 30U);
  for (const auto &[name, entries] : atenBridge())
    EXPECT_TRUE(llvm::StringRef(name).contains('.') || findSchema("", name, 1)) << name;
}

TEST(TargetTest, NoListPassesAnOperatorThatNobodyHas) {
  auto noAttribute = [](llvm::StringRef) { return std::optional<std::string>(); };
  for (const Target &target : llvm::cantFail(loadTargets(everyTarget.str())))
    if (target.stack->vocabulary != Vocabulary::Any)
      EXPECT_NE(target.stack->judge({"acme.Frob", false, 1, noAttribute}).support,
                Support::Supported)
          << target.name;
}

TEST(TargetTest, BridgeNeedsTheRankWhereItMatters) {
  const Target target = llvm::cantFail(loadTarget("tpu-v5e:torch-xla"));
  auto nearest = [](llvm::StringRef name) {
    return name == "mode" ? std::optional<std::string>("nearest") : std::nullopt;
  };
  EXPECT_EQ(target.stack->judge({"Resize", true, 4, nearest}).support, Support::Supported);
  EXPECT_EQ(target.stack->judge({"Resize", true, std::nullopt, nearest}).support, Support::Unknown);
}

} // namespace
} // namespace tidy
