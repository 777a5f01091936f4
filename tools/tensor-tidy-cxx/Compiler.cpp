#include "tools/tensor-tidy-cxx/Compiler.h"

#include "lint/support/Text.h"

#include "clang/Basic/DiagnosticLex.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/PreprocessorOptions.h"

namespace tidy {
namespace {

class ErrorKeeper : public clang::DiagnosticConsumer {
public:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic &info) override {
    DiagnosticConsumer::HandleDiagnostic(level, info);
    if (level < clang::DiagnosticsEngine::Error || errors.count++ > 0)
      return;
    llvm::SmallString<128> message;
    info.FormatDiagnostic(message);
    errors.first = message.str();
    errors.lacksHeader = info.getID() == clang::diag::err_pp_file_not_found;
    if (!info.hasSourceManager())
      return;
    const clang::SourceManager &sources = info.getSourceManager();
    if (const clang::PresumedLoc place =
            sources.getPresumedLoc(sources.getFileLoc(info.getLocation()));
        place.isValid())
      errors.first = fmt::format("{}:{}:{}: {}", place.getFilename(), place.getLine(),
                                 place.getColumn(), errors.first);
  }

  CompileErrors errors;
};

} // namespace

CompileErrors runClang(const clang::CompilerInvocation &invocation, const Overlay &overlay,
                       clang::FrontendAction &action,
                       llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files) {
  if (!files)
    files = llvm::vfs::getRealFileSystem();
  ErrorKeeper keeper;
  clang::CompilerInstance compiler(std::make_shared<clang::CompilerInvocation>(invocation));
  for (const auto &[path, text] : overlay)
    compiler.getPreprocessorOpts().addRemappedFile(
        path, llvm::MemoryBuffer::getMemBufferCopy(text, path).release());
  compiler.createDiagnostics(*files, &keeper, /*ShouldOwnClient=*/false);
  compiler.createFileManager(clang::createVFSFromCompilerInvocation(
      compiler.getInvocation(), compiler.getDiagnostics(), files));
  if (!compiler.ExecuteAction(action) && keeper.errors.count == 0)
    return {1, "Clang cannot start with these flags"};
  return keeper.errors;
}

} // namespace tidy
