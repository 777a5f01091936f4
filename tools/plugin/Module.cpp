// The rules as clang-tidy checks, for `clang-tidy --load` and for clangd.

#include "tools/plugin/Module.h"

#include "checks/cxx/Checks.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"

#include "clang-tidy/ClangTidyCheck.h"
#include "clang-tidy/ClangTidyModule.h"
#include "clang-tidy/ClangTidyModuleRegistry.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace tidy::cxx {
namespace {

using clang::tidy::ClangTidyContext;

/// What the checks of one translation unit share.
struct Unit {
  explicit Unit(ASTContext &context) : program(context) {}

  llvm::Error configure(StringRef file) {
    llvm::Expected<SettingsFile> settings = SettingsFile::read(SettingsFile::findFor(file));
    if (!settings || settings->excluded.covers(absolutePath(file)))
      return settings.takeError();
    return Configuration::of(settings->settingsFor(file)).moveInto(configuration);
  }

  Program program;
  Configuration configuration;
};

class Check : public clang::tidy::ClangTidyCheck {
public:
  Check(StringRef name, ClangTidyContext *context, const SourceRule &rule)
      : ClangTidyCheck(name, context), rule(rule),
        warnsOfNotes(Options.getLocalOrGlobal(notesAsWarningsOption) == "true") {}

  bool isLanguageVersionSupported(const LangOptions &language) const override {
    return language.CPlusPlus;
  }

  void registerMatchers(ast_matchers::MatchFinder *finder) override {
    finder->addMatcher(ast_matchers::translationUnitDecl(), this);
  }

  void check(const ast_matchers::MatchFinder::MatchResult &match) override {
    joinUnit(*match.Context);
    if (!unit->configuration.rules.contains(rule.name))
      return;
    for (const Diagnosis &diagnosis : diagnose(rule, unit->program, unit->configuration.settings)) {
      FileReport report;
      Reporter(unit->configuration.targets, report)
          .report(diagnosis.finding, diagnosis.behaviourOn);
      if (!report.findings.empty())
        emit(diagnosis, report.findings, *match.SourceManager);
    }
  }

private:
  /// The hosts make the checks anew for each unit, and run them on one thread.
  void joinUnit(ASTContext &context) {
    static thread_local std::weak_ptr<Unit> current;
    unit = current.lock();
    if (unit && &unit->program.context == &context)
      return;
    current = unit = std::make_shared<Unit>(context);
    const SourceManager &sources = context.getSourceManager();
    const SourceLocation start = sources.getLocForStartOfFile(sources.getMainFileID());
    SmallString<256> file = sources.getFilename(start);
    sources.getFileManager().makeAbsolutePath(file);
    if (llvm::Error error = unit->configure(file))
      diag(start, "tensor-tidy has not checked this file: %0", DiagnosticIDs::Error)
          << printable(llvm::toString(std::move(error)));
  }

  /// `judged` has one finding for each severity, with the worst last.
  void emit(const Diagnosis &diagnosis, ArrayRef<Finding> judged, const SourceManager &sources) {
    const Finding &worst = judged.back();
    const SourceLocation place = diagnosis.location;
    const Fix &fix = worst.fix;
    const SourceLocation start = sources.getLocForStartOfFile(sources.getFileID(place));
    const auto hints = llvm::map_to_vector(fix.edits, [&](const Edit &edit) {
      const SourceLocation begin = start.getLocWithOffset(edit.offset);
      return FixItHint::CreateReplacement(
          CharSourceRange::getCharRange(begin, begin.getLocWithOffset(edit.length)), edit.text);
    });
    auto note = [&](SourceLocation at, const std::string &text) {
      return diag(at, "%0", DiagnosticIDs::Note) << printable(text);
    };

    std::string message = worst.message;
    for (const Finding &finding : llvm::reverse(judged))
      for (const Impact &impact : finding.impacts)
        message += fmt::format("; on {}, {}", impact.target, impact.behaviour.cost);
    // The hosts take an error to mean that the file does not compile.
    diag(place, "%0",
         worst.severity == Severity::Note && !warnsOfNotes ? DiagnosticIDs::Remark
                                                           : DiagnosticIDs::Warning)
        << printable(message)
        << CharSourceRange::getCharRange(place, place.getLocWithOffset(worst.location->length))
        << (fix.safety == Safety::Safe ? ArrayRef(hints) : ArrayRef<FixItHint>());
    for (const auto &[step, at] : llvm::zip(worst.chain, diagnosis.chainLocations))
      note(at, step.role + " " + step.text);
    for (const std::string &text : worst.notes)
      note(place, text);
    // A fix on a note is offered by clangd, but applied by clang-tidy only with `--fix-notes`.
    if (fix.safety == Safety::Unsafe)
      note(place, fmt::format("{} (unsafe: {})", fix.title, fix.reason)) << ArrayRef(hints);
    else if (fix.safety == Safety::Manual)
      note(place,
           worst.help + (fix.reason.empty() ? "" : " (no automatic fix: " + fix.reason + ")"));
  }

  const SourceRule &rule;
  bool warnsOfNotes;
  std::shared_ptr<Unit> unit;
};

class Module : public clang::tidy::ClangTidyModule {
public:
  void addCheckFactories(clang::tidy::ClangTidyCheckFactories &factories) override {
    for (const SourceRule &rule : sourceRules())
      factories.registerCheckFactory(checkName(rule.name),
                                     [&rule](StringRef name, ClangTidyContext *context) {
                                       return std::make_unique<Check>(name, context, rule);
                                     });
  }
};

// NOLINTBEGIN(bugprone-throwing-static-initialization): clang-tidy finds a plugin this way.
const clang::tidy::ClangTidyModuleRegistry::Add<Module>
    registration("tensor-module", "Finds what slows libtorch code on an accelerator.");
// NOLINTEND(bugprone-throwing-static-initialization)

} // namespace
} // namespace tidy::cxx
