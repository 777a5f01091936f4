// clangd, with our checks linked in and switched on.
//
// clangd installs no headers and has no hook for its defaults. So the linker sends its calls of
// four functions here (`--wrap` in tools/CMakeLists.txt). A change of signature fails the link.

#include "checks/source/Checks.h"
#include "tools/common/Toolchain.h"
#include "tools/plugin/Module.h"

#include "clang-tidy/ClangTidyOptions.h"
#include "clang/Frontend/CompilerInvocation.h"
#include "clang/Frontend/Utils.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace clang::clangd {
struct CodeAction;
int clangdMain(int argc, char **argv);
} // namespace clang::clangd

namespace tidy::wrapped {

using clang::tidy::ClangTidyOptions;
using Provider = llvm::function_ref<void(ClangTidyOptions &, llvm::StringRef)>;
using Invocation = std::unique_ptr<clang::CompilerInvocation>;

std::optional<bool> clangdIsFastCheck(llvm::StringRef check) asm("__real_" IS_FAST_CHECK);
std::optional<bool> isFastCheck(llvm::StringRef check) asm("__wrap_" IS_FAST_CHECK);
ClangTidyOptions clangdOptionsFor(Provider provider,
                                  llvm::StringRef file) asm("__real_" OPTIONS_FOR_FILE);
ClangTidyOptions optionsFor(Provider provider,
                            llvm::StringRef file) asm("__wrap_" OPTIONS_FOR_FILE);
Invocation
clangCreateInvocation(llvm::ArrayRef<const char *> arguments,
                      clang::CreateInvocationOptions options) asm("__real_" CREATE_INVOCATION);
Invocation
createInvocation(llvm::ArrayRef<const char *> arguments,
                 clang::CreateInvocationOptions options) asm("__wrap_" CREATE_INVOCATION);
llvm::json::Value
clangdToJson(const clang::clangd::CodeAction &action) asm("__real_" ACTION_TO_JSON);
llvm::json::Value toJson(const clang::clangd::CodeAction &action) asm("__wrap_" ACTION_TO_JSON);

/// By default clangd drops, without a word, each check that it has not timed.
std::optional<bool> isFastCheck(llvm::StringRef check) {
  return check.starts_with(checkName("")) ? true : clangdIsFastCheck(check);
}

/// A `-*` that was written for clang-tidy's own checks leaves ours on. A pattern that names ours
/// counts.
ClangTidyOptions optionsFor(Provider provider, llvm::StringRef file) {
  ClangTidyOptions options = clangdOptionsFor(provider, file);
  const std::string configured = options.Checks.value_or("");
  llvm::SmallVector<llvm::StringRef> patterns;
  llvm::SplitString(configured, patterns, ", \t\r\n");
  std::string checks = configured + "," + checkName("*");
  for (llvm::StringRef pattern : patterns)
    if (pattern.ltrim('-').starts_with(checkName("")))
      checks += "," + pattern.str();
  options.Checks = checks;
  options.CheckOptions.try_emplace(cxx::notesAsWarningsOption, "true");
  return options;
}

/// Finds the standard library as `tensor-tidy check` does.
Invocation createInvocation(llvm::ArrayRef<const char *> arguments,
                            clang::CreateInvocationOptions options) {
  std::vector<std::string> given(arguments.begin(), arguments.end());
  // clangd expects Clang's own headers beside the program.
  std::erase_if(given, [](llvm::StringRef argument) {
    return argument.consume_front("-resource-dir=") && !llvm::sys::fs::exists(argument);
  });
  const std::vector<std::string> adapted = withOwnToolchain(std::move(given));
  return clangCreateInvocation(
      llvm::map_to_vector(adapted, [](const std::string &a) { return a.c_str(); }),
      std::move(options));
}

/// clangd marks a lone fix as preferred, and editors apply that with one key. A suppression mends
/// nothing.
llvm::json::Value toJson(const clang::clangd::CodeAction &action) {
  llvm::json::Value json = clangdToJson(action);
  llvm::json::Object &keys = *json.getAsObject();
  if (keys.getString("title").value_or("").contains("NOLINT(" + checkName("")))
    keys.erase("isPreferred");
  return json;
}

} // namespace tidy::wrapped

int main(int argc, char **argv) {
  tidy::cxx::isInClangd = true;
  return clang::clangd::clangdMain(argc, argv);
}
