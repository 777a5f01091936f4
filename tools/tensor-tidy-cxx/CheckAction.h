// Parses a file and runs the rules on it.
#pragma once

#include "driver/source/SourceJob.h"

#include "clang/Frontend/FrontendAction.h"

#include <set>

namespace tidy {

class CheckAction : public clang::ASTFrontendAction {
public:
  CheckAction(const SourceJob &job, llvm::ArrayRef<Target> targets) : job(job), targets(targets) {}

  SourceResult result;
  /// The names, as written, of the torch headers that the parse has included.
  std::set<std::string> torchHeaders;
  /// The macros that other libraries define before the first of them.
  std::vector<std::string> earlierMacros;

private:
  class Consumer;
  class Includes;

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &compiler,
                                                        llvm::StringRef file) override;

  const SourceJob &job;
  llvm::ArrayRef<Target> targets;
};

} // namespace tidy
