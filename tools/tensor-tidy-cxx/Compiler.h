// Runs Clang's front end, and keeps what went wrong.
#pragma once

#include "driver/source/SourceJob.h"

#include "clang/Frontend/CompilerInvocation.h"
#include "clang/Frontend/FrontendAction.h"

namespace tidy {

struct CompileErrors {
  unsigned count = 0;
  /// "model.cpp:3:7: use of undeclared identifier 'x'".
  std::string first;
  /// Whether that is about an `#include` that is not found.
  bool lacksHeader = false;
};

CompileErrors runClang(const clang::CompilerInvocation &invocation, const Overlay &overlay,
                       clang::FrontendAction &action,
                       llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files = nullptr);

} // namespace tidy
