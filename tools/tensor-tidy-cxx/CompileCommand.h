// Finds how a file is compiled, and turns that into something that Clang can parse with.
#pragma once

#include "driver/source/SourceJob.h"

#include "clang/Frontend/CompilerInvocation.h"

namespace tidy {

struct CompileCommand {
  enum Basis : uint8_t {
    Flags,
    Listed,
    /// From a similar file in the database.
    Borrowed,
    Guessed
  };

  Basis basis = Guessed;
  /// The database that it comes from, if any.
  std::string database;
  std::string folder;
  /// Starts with the compiler.
  std::vector<std::string> arguments;
};

/// Response files are read through `files`.
llvm::Expected<CompileCommand>
findCompileCommand(const SourceJob &job, llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files);

/// Drops what Clang does not know and all that would write a file or load a plugin. The command's
/// folder must be the working one.
llvm::Expected<std::shared_ptr<clang::CompilerInvocation>>
invocationOf(const CompileCommand &command);

} // namespace tidy
