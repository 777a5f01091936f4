// Lowers one C++ file for `tensor-tidy check`: a job on standard input, its result on standard
// output.

#include "lint/support/Files.h"
#include "lint/support/Text.h"
#include "tools/common/Toolchain.h"
#include "tools/tensor-tidy-cxx/CompileCommand.h"
#include "tools/tensor-tidy-cxx/Dependencies.h"
#include "tools/tensor-tidy-cxx/HeaderCache.h"
#include "tools/tensor-tidy-cxx/LowerAction.h"

#include "clang/Basic/Stack.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "llvm/Support/Process.h"

#include <algorithm>

namespace tidy {
namespace {

constexpr llvm::StringRef howToSupply = "configure CMake with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "
                                        "and give the build folder with `-p`, or "
                                        "give the compiler's flags after `--`";

std::string lackOfCommand(const CompileCommand &command) {
  return command.basis == CompileCommand::Borrowed
             ? fmt::format("{} has no compile command for it", command.database)
             : "it has no compile command, since no compile_commands.json was found";
}

llvm::Error explain(const CompileErrors &errors, const CompileCommand &command,
                    const Prelude &prelude) {
  const std::string what = fmt::format(
      "it does not compile: {}{}", errors.first,
      errors.count > 1 ? fmt::format(" (and {})", counted(errors.count - 1, "more error")) : "");
  if (errors.lacksHeader && prelude.lacksTorch)
    return makeError("{}. {}, or {}", what, lackOfTorch(), howToSupply);
  if (command.basis >= CompileCommand::Borrowed)
    return makeError("{}. Its flags were guessed, because {}; {}", what, lackOfCommand(command),
                     howToSupply);
  const std::string origin =
      command.basis == CompileCommand::Flags ? "after `--`" : "in " + command.database;
  if (errors.lacksHeader)
    return makeError("{}. Install or generate that header, or add its folder to the flags {}", what,
                     origin);
  return makeError("{}. It was parsed with the flags {}", what, origin);
}

/// Empty if the shortcut cannot be taken. Errors are left to a full parse, which is the authority.
std::optional<SourceResult> lowerPrecompiled(const SourceJob &job,
                                             const llvm::IntrusiveRefCntPtr<Dependencies> &files,
                                             clang::CompilerInvocation invocation,
                                             const Prelude &prelude) {
  const CachedHeaders headers(invocation, prelude);
  if (headers.path.empty())
    return std::nullopt;
  invocation.getPreprocessorOpts().ImplicitPCHInclude = headers.path;
  // The cache has checked more than Clang would.
  invocation.getPreprocessorOpts().DisablePCHOrModuleValidation =
      clang::DisableValidationForModuleKind::PCH;
  LowerAction action;
  if (runClang(invocation, job.overlay, action, files).count > 0 ||
      !std::ranges::includes(action.torchHeaders, prelude.headers) ||
      llvm::any_of(action.earlierMacros,
                   [&](const std::string &name) { return headers.switches.contains(name); }))
    return std::nullopt;
  action.result.headerStamps = headers.stamps;
  return action.result;
}

llvm::Expected<SourceResult> lower(const SourceJob &job) {
  const auto files = llvm::makeIntrusiveRefCnt<Dependencies>();
  const std::string database =
      job.buildPath.empty() ? findCompilationDatabase(job.path) : absolutePath(job.buildPath);
  for (const char *name : {"", "/compile_flags.txt", "/compile_commands.json"})
    files->record(absolutePath(database) + name);
  llvm::Expected<CompileCommand> command = findCompileCommand(job, files);
  if (!command)
    return command.takeError();
  const bool isGuessed = command->basis >= CompileCommand::Borrowed;
  if (isGuessed && job.isOptional)
    return SourceResult{.isSkipped = true, .stamps = files->records()};
  const std::string file = absolutePath(job.path);
  if (const std::error_code error = enterFolder(command->folder))
    return makeError("its compile command runs in {}: {}; configure the build again",
                     command->folder, error.message());

  auto invocation = invocationOf(*command);
  if (!invocation)
    return invocation.takeError();
  Prelude prelude = findPrelude(**invocation, job.overlay);
  const std::string torch = prelude.lacksTorch ? findTorchHeaders(file) : "";
  if (!torch.empty()) {
    const std::vector<std::string> flags = flagsForTorch(torch);
    command->arguments.insert(command->arguments.begin() + 1, flags.begin(), flags.end());
    if (llvm::Error error = invocationOf(*command).moveInto(*invocation))
      return error;
    prelude = findPrelude(**invocation, job.overlay);
  }

  std::optional<SourceResult> result;
  if (job.usesCache && !prelude.text.empty() && !prelude.lacksTorch)
    result = lowerPrecompiled(job, files, **invocation, prelude);
  if (!result) {
    LowerAction action;
    if (const CompileErrors errors = runClang(**invocation, job.overlay, action, files);
        errors.count > 0)
      // Whether libtorch can be found depends on more than these files.
      return SourceResult{.error = llvm::toString(explain(errors, *command, prelude)),
                          .isGuessed = isGuessed,
                          .files = action.result.files,
                          .stamps = prelude.lacksTorch ? "" : files->records()};
    // Its use of torch may be behind a macro that the real command defines.
    if (action.torchHeaders.empty() && isGuessed &&
        !(isCxxHeader(file) && !command->database.empty()))
      return makeError("{}; {}", lackOfCommand(*command), howToSupply);
    result = action.result;
  }
  result->isGuessed = isGuessed;
  result->stamps = files->records();
  if (command->basis == CompileCommand::Guessed)
    result->remark = "no compile_commands.json was found, so the flags are guessed";
  else if (isGuessed && !isCxxHeader(file))
    result->remark = fmt::format("files that {} does not list take the flags of a similar one",
                                 command->database);
  if (!torch.empty())
    result->remark += fmt::format("{}libtorch's headers are taken from {}",
                                  result->remark.empty() ? "" : ", and ", torch);
  return *result;
}

} // namespace
} // namespace tidy

int main() {
  clang::noteBottomOfStack();
  tidy::SourceJob job;
  auto input =
      llvm::sys::Process::StandardInIsUserInput() ? nullptr : llvm::MemoryBuffer::getSTDIN();
  if (!input || !*input || !tidy::Archive::read((*input)->getBuffer(), job)) {
    llvm::errs() << "error: this program is run by `tensor-tidy check`\n";
    return 2;
  }
  tidy::SourceResult result;
  if (llvm::Error error = tidy::lower(job).moveInto(result))
    result.error = llvm::toString(std::move(error));
  llvm::outs() << tidy::Archive::write(result);
  return 0;
}
