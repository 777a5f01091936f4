#include "tools/tensor-tidy-cxx/Prelude.h"

#include "lint/support/Text.h"
#include "passes/source/cxx/Library.h"

#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendActions.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/Support/Regex.h"

namespace tidy {
namespace {

using namespace clang;

bool namesTorch(StringRef include) {
  return include.starts_with("torch/") || include.starts_with("ATen/") ||
         include.starts_with("c10/");
}

class Scanner : public PPCallbacks {
public:
  Scanner(Preprocessor &preprocessor, Prelude &prelude)
      : preprocessor(preprocessor), prelude(prelude) {}

  bool FileNotFound(StringRef name) override {
    prelude.lacksTorch |= namesTorch(name);
    return true;
  }

  void InclusionDirective(SourceLocation, const Token &, StringRef name, bool, CharSourceRange,
                          OptionalFileEntryRef file, StringRef, StringRef, const Module *, bool,
                          SrcMgr::CharacteristicKind kind) override {
    if (!file)
      return;
    const bool isTorch = namesTorch(name) && cxx::isTorchHeader(file->getName());
    if (!isTorch && kind == SrcMgr::C_User)
      return;
    preprocessor.getSourceManager().overrideFileContents(*file,
                                                         llvm::MemoryBuffer::getMemBuffer(""));
    if (isTorch && llvm::none_of(lines, [&](const Line &line) { return line.header == name; }))
      lines.push_back({.text = fmt::format("#include <{}>\n", name), .header = name.str()});
  }

  void MacroDefined(const Token &name, const MacroDirective *directive) override {
    const SourceManager &sources = preprocessor.getSourceManager();
    const MacroInfo *macro = directive->getMacroInfo();
    if (sources.isWrittenInBuiltinFile(name.getLocation()) ||
        sources.isWrittenInCommandLineFile(name.getLocation()))
      return;
    const StringRef text = Lexer::getSourceText(
        CharSourceRange::getTokenRange(macro->getDefinitionLoc(), macro->getDefinitionEndLoc()),
        sources, preprocessor.getLangOpts());
    lines.push_back(
        {fmt::format("#define {}\n", text), name.getIdentifierInfo()->getName(), macro});
  }

  void MacroUndefined(const Token &name, const MacroDefinition &, const MacroDirective *) override {
    const StringRef spelling = name.getIdentifierInfo()->getName();
    if (!preprocessor.getSourceManager().isWrittenInCommandLineFile(name.getLocation()))
      lines.push_back({fmt::format("#undef {}\n", spelling), spelling});
  }

  void EndOfMainFile() override {
    // Include guards would keep files from sharing the result, and mean nothing to torch.
    // A header that only sets one default has the form of a guard, but not the name.
    const llvm::Regex guardName("_(H|HH|HPP|HXX|INCLUDED|GUARD)_*$", llvm::Regex::IgnoreCase);
    std::erase_if(lines, [&](const Line &line) {
      // Clang does not mark the guard of a header that is checked by itself.
      return line.macro && (line.macro->isUsedForHeaderGuard() || line.macro->tokens_empty()) &&
             guardName.match(line.macroName);
    });
    keepToUmbrella();
    while (!lines.empty() && !lines.back().macroName.empty())
      lines.pop_back();
    // The file will define its macros again, perhaps under `#ifndef`.
    std::string before;
    std::string after;
    for (const Line &line : lines) {
      prelude.text += line.text;
      if (line.macroName.empty()) {
        prelude.headers.insert(line.header);
        continue;
      }
      before += fmt::format("#pragma push_macro(\"{}\")\n", line.macroName);
      after += fmt::format("#pragma pop_macro(\"{}\")\n", line.macroName);
    }
    prelude.text = before + prelude.text + after;
  }

private:
  struct Line {
    std::string text;
    /// Empty for an include.
    StringRef macroName;
    const MacroInfo *macro = nullptr;
    std::string header;
  };

  /// `torch/torch.h` brings in nearly all the rest. What stands around it, with no macro in
  /// between, would only keep files from sharing the result.
  void keepToUmbrella() {
    auto isMacro = [](const Line &line) { return line.header.empty(); };
    const auto umbrella =
        llvm::find_if(lines, [](const Line &line) { return line.header == "torch/torch.h"; });
    if (umbrella == lines.end())
      return;
    const auto first =
        std::find_if(std::make_reverse_iterator(umbrella), lines.rend(), isMacro).base();
    std::vector<Line> kept = {*umbrella};
    std::copy_if(first, std::find_if(umbrella, lines.end(), isMacro), std::back_inserter(kept),
                 [](const Line &line) {
                   return cxx::isOneOf(line.header, {"torch/script.h", "torch/extension.h"});
                 });
    lines.erase(first, lines.end());
    llvm::append_range(lines, kept);
  }

  Preprocessor &preprocessor;
  Prelude &prelude;
  std::vector<Line> lines;
};

class Scan : public PreprocessOnlyAction {
public:
  Prelude prelude;

private:
  bool BeginSourceFileAction(CompilerInstance &compiler) override {
    compiler.getPreprocessor().addPPCallbacks(
        std::make_unique<Scanner>(compiler.getPreprocessor(), prelude));
    return true;
  }
};

} // namespace

Prelude findPrelude(const CompilerInvocation &invocation, const Overlay &overlay) {
  Scan scan;
  // With the libraries left out, errors mean nothing: the parse will report the real ones.
  runClang(invocation, overlay, scan);
  return scan.prelude;
}

} // namespace tidy
