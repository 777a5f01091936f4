#include "tools/tensor-tidy-cxx/CheckAction.h"

#include "checks/cxx/Checks.h"
#include "lint/support/Files.h"
#include "tools/tensor-tidy-cxx/UnusedNoLint.h"

#include "clang-tidy/NoLintDirectiveHandler.h"
#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Tooling/Core/Diagnostic.h"
#include "llvm/Support/xxhash.h"

namespace tidy {

class CheckAction::Includes : public clang::PPCallbacks {
public:
  Includes(CheckAction &action, const clang::SourceManager &sources)
      : action(action), sources(sources) {}

  void InclusionDirective(clang::SourceLocation, const clang::Token &, llvm::StringRef name, bool,
                          clang::CharSourceRange, clang::OptionalFileEntryRef file, llvm::StringRef,
                          llvm::StringRef, const clang::Module *, bool,
                          clang::SrcMgr::CharacteristicKind) override {
    if (file && cxx::isTorchHeader(file->getName()))
      action.torchHeaders.insert(name.str());
  }

  void MacroDefined(const clang::Token &name,
                    const clang::MacroDirective * /*directive*/) override {
    if (action.torchHeaders.empty() &&
        sources.getFileEntryRefForID(sources.getFileID(name.getLocation())) &&
        sources.isInSystemHeader(name.getLocation()))
      action.earlierMacros.push_back(name.getIdentifierInfo()->getName().str());
  }

  void LexedFileChanged(clang::FileID file, LexedFileChangeReason reason,
                        clang::SrcMgr::CharacteristicKind, clang::FileID,
                        clang::SourceLocation) override {
    const clang::OptionalFileEntryRef entry = sources.getFileEntryRefForID(file);
    if (entry && reason == LexedFileChangeReason::EnterFile &&
        !cxx::isLibrary(sources.getLocForStartOfFile(file), sources))
      action.result.files[realPath(entry->getName())] =
          llvm::xxh3_64bits(sources.getBufferData(file));
  }

private:
  CheckAction &action;
  const clang::SourceManager &sources;
};

class CheckAction::Consumer : public clang::ASTConsumer {
public:
  explicit Consumer(CheckAction &action) : action(action) {}

  bool shouldSkipFunctionBody(clang::Decl *decl) override { return !cxx::needsBody(decl); }

  void HandleTranslationUnit(clang::ASTContext &context) override {
    if (context.getDiagnostics().hasErrorOccurred())
      return;
    const cxx::Program program(context);
    Reporter reporter(action.targets, action.result.report);
    std::vector<Finding> suppressed;
    for (const cxx::SourceRule &rule : cxx::sourceRules())
      for (const cxx::Diagnosis &diagnosis :
           cxx::diagnose(rule, program, {.padLength = action.job.padLength}))
        if (isSuppressed(diagnosis, context))
          suppressed.push_back(diagnosis.finding);
        else
          reporter.report(diagnosis.finding, diagnosis.behaviourOn);
    const clang::SourceManager &sources = context.getSourceManager();
    const clang::FileID main = sources.getMainFileID();
    // What a header's code does depends on who calls it.
    if (const std::string path = realPath(sources.getFileEntryRefForID(main)->getName());
        isCxxSource(path))
      llvm::append_range(action.result.report.findings,
                         findUnusedNoLints(path, sources.getBufferData(main), suppressed));
  }

private:
  /// By clang-tidy's own code, so that `NOLINT` means the same in every host.
  bool isSuppressed(const cxx::Diagnosis &diagnosis, const clang::ASTContext &context) {
    const clang::DiagnosticStorage storage{};
    const clang::Diagnostic diagnostic(&context.getDiagnostics(), diagnosis.location, 0, storage,
                                       "");
    llvm::SmallVector<clang::tooling::Diagnostic, 0> unmatchedBlocks;
    return noLint.shouldSuppress(clang::DiagnosticsEngine::Warning, diagnostic,
                                 cxx::checkName(diagnosis.finding.rule), unmatchedBlocks,
                                 /*AllowIO=*/true, /*EnableNoLintBlocks=*/true);
  }

  CheckAction &action;
  clang::tidy::NoLintDirectiveHandler noLint;
};

std::unique_ptr<clang::ASTConsumer>
CheckAction::CreateASTConsumer(clang::CompilerInstance &compiler, llvm::StringRef /*file*/) {
  compiler.getPreprocessor().addPPCallbacks(
      std::make_unique<Includes>(*this, compiler.getSourceManager()));
  return std::make_unique<Consumer>(*this);
}

} // namespace tidy
