// Parses a file and lowers it.
#pragma once

#include "driver/source/SourceJob.h"

#include "clang/Frontend/FrontendAction.h"

#include <set>

namespace tidy {

class LowerAction : public clang::ASTFrontendAction {
public:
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
};

} // namespace tidy
