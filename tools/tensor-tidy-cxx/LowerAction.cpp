#include "tools/tensor-tidy-cxx/LowerAction.h"

#include "lint/support/Files.h"
#include "passes/source/cxx/Library.h"
#include "passes/source/ir/Storage.h"
#include "tools/tensor-tidy-cxx/NoLint.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/Support/xxhash.h"

namespace tidy {

class LowerAction::Includes : public clang::PPCallbacks {
public:
  Includes(LowerAction &action, const clang::SourceManager &sources)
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
  LowerAction &action;
  const clang::SourceManager &sources;
};

class LowerAction::Consumer : public clang::ASTConsumer {
public:
  explicit Consumer(LowerAction &action) : action(action) {}

  bool shouldSkipFunctionBody(clang::Decl *decl) override { return !cxx::needsBody(decl); }

  void HandleTranslationUnit(clang::ASTContext &context) override {
    if (context.getDiagnostics().hasErrorOccurred())
      return;
    const cxx::Lowered lowered = cxx::lowerUnit(context);
    addNoLints(lowered, context);
    action.result.unit = source::encodeUnit(*lowered.unit);
  }

private:
  LowerAction &action;
};

std::unique_ptr<clang::ASTConsumer>
LowerAction::CreateASTConsumer(clang::CompilerInstance &compiler, llvm::StringRef /*file*/) {
  compiler.getPreprocessor().addPPCallbacks(
      std::make_unique<Includes>(*this, compiler.getSourceManager()));
  return std::make_unique<Consumer>(*this);
}

} // namespace tidy
