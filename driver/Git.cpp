#include "driver/Git.h"

#include "lint/support/Files.h"
#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <unistd.h>

namespace tidy {
namespace {

/// In a hook, git names its own repository in these, and they would win over the folder. It also
/// hands down how its own command line spelt paths.
std::vector<llvm::StringRef> environmentForGit() {
  std::vector<llvm::StringRef> variables = {"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0"};
  for (char **variable = environ; *variable; ++variable)
    if (!isAmongWords(
            llvm::StringRef(*variable).split('=').first,
            "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_PREFIX "
            "GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS GIT_ICASE_PATHSPECS"))
      variables.emplace_back(*variable);
  return variables;
}

} // namespace

llvm::Expected<std::string>
runGit(llvm::StringRef folder, llvm::ArrayRef<llvm::StringRef> arguments, llvm::StringRef input) {
  static const llvm::ErrorOr<std::string> git = llvm::sys::findProgramByName("git");
  if (!git)
    return makeError("git is not installed");
  // Standard input, output and error.
  std::array<llvm::SmallString<128>, 3> streams;
  std::array<llvm::FileRemover, 3> removers;
  for (auto [stream, remover] : llvm::zip(streams, removers)) {
    if (const std::error_code error = llvm::sys::fs::createTemporaryFile("git", "", stream))
      return makeError("cannot make a temporary file: {}", error.message());
    remover.setFile(stream);
  }
  if (!input.empty())
    if (llvm::Error error = replaceFile(streams[0], input))
      return error;

  // A file monitor is a program that the repository names.
  std::vector<llvm::StringRef> words = {"git", "-C", folder, "-c", "core.fsmonitor=false"};
  llvm::append_range(words, arguments);
  const int status = llvm::sys::ExecuteAndWait(
      *git, words, environmentForGit(), {streams[0].str(), streams[1].str(), streams[2].str()});
  const auto answer = llvm::MemoryBuffer::getFile(streams[status == 0 ? 1 : 2]);
  if (!answer)
    return llvm::errorCodeToError(answer.getError());
  if (status == 0)
    return (*answer)->getBuffer().str();
  llvm::StringRef complaint = (*answer)->getBuffer().trim().split('\n').first;
  complaint.consume_front("fatal: ");
  return makeError("git says: {}", complaint.empty() ? "it failed" : complaint);
}

} // namespace tidy
