#include "tools/tensor-tidy-cxx/NoLint.h"

#include "checks/source/Checks.h"
#include "driver/source/SourceJob.h"
#include "passes/source/ir/Storage.h"

#include "clang-tidy/NoLintDirectiveHandler.h"
#include "clang/Tooling/Core/Diagnostic.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

/// The comments that name one of the rules for one line, which can be told to be idle.
void addNamed(source::Unit &unit, llvm::StringRef text) {
  for (const llvm::StringRef line : llvm::split(text, '\n')) {
    llvm::StringRef rest = line.split("NOLINT").second;
    const char *covered = rest.consume_front("NEXTLINE") ? line.end() + 1 : line.begin();
    // In a macro's definition it covers the uses, which are on other lines.
    if (!rest.consume_front("(") || line.ltrim().starts_with("#") || line.rtrim().ends_with("\\"))
      continue;
    for (llvm::StringRef name : llvm::split(rest.split(')').first, ','))
      if (llvm::StringRef rule = name = name.trim();
          rule.consume_front(checkName("")) && !rule.contains('*'))
        unit.silencers.push_back({unit.offsetOf(covered), rule.str(), unit.offsetOf(name.begin()),
                                  unit.offsetOf(name.end())});
  }
}

} // namespace

void addNoLints(const cxx::Lowered &lowered, const clang::ASTContext &context) {
  source::Unit &unit = *lowered.unit;
  const clang::SourceManager &sources = context.getSourceManager();
  clang::tidy::NoLintDirectiveHandler noLint;
  const clang::DiagnosticStorage storage{};
  llvm::SmallVector<clang::tooling::Diagnostic, 0> unmatchedBlocks;
  if (!unit.source->text().contains("NOLINT"))
    return;
  for (const auto &[file, start] :
       llvm::zip(lowered.files, static_cast<const source::JoinedFiles &>(*unit.source).starts)) {
    const llvm::StringRef text =
        unit.source->text().substr(start.second, sources.getBufferData(file).size());
    // What a header's code does depends on who calls it.
    if (isCxxSource(start.first))
      addNamed(unit, text);
    for (const llvm::StringRef line : llvm::split(text, '\n')) {
      const clang::Diagnostic diagnostic(&context.getDiagnostics(),
                                         sources.getComposedLoc(file, line.data() - text.data()), 0,
                                         storage, "");
      for (const llvm::StringRef rule : source::cxxRules())
        if (!line.empty() &&
            noLint.shouldSuppress(clang::DiagnosticsEngine::Warning, diagnostic, checkName(rule),
                                  unmatchedBlocks, /*AllowIO=*/true,
                                  /*EnableNoLintBlocks=*/true))
          unit.silencers.push_back({unit.offsetOf(line.begin()), rule.str()});
    }
  }
}

} // namespace tidy
