// The rules as clang-tidy checks, for `clang-tidy --load` and for clangd.

#include "tools/plugin/Module.h"

#include "checks/source/Checks.h"
#include "driver/source/CxxUnits.h"
#include "driver/source/Project.h"
#include "fixits/source/Suppress.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"
#include "lint/support/Threads.h"
#include "passes/source/cxx/Lower.h"
#include "passes/source/ir/Storage.h"

#include "clang-tidy/ClangTidyCheck.h"
#include "clang-tidy/ClangTidyModule.h"
#include "clang-tidy/ClangTidyModuleRegistry.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/Path.h"

namespace tidy::cxx {
namespace {

using clang::tidy::ClangTidyContext;

using namespace clang;

/// What the checks of one translation unit share.
struct Checked {
  /// The rest of the program is what `tensor-tidy check` has left in its cache.
  llvm::Error check(StringRef file) {
    llvm::Expected<SettingsFile> settings = SettingsFile::read(SettingsFile::findFor(file));
    if (!settings || settings->excluded.covers(absolutePath(file)))
      return settings.takeError();
    llvm::Expected<Configuration> configuration = Configuration::of(settings->settingsFor(file));
    if (!configuration)
      return configuration.takeError();
    std::optional<Baseline> baseline;
    if (!settings->baseline.empty())
      if (llvm::Error error = Baseline::read(settings->baseline).moveInto(baseline))
        return error;
    const std::string path = realPath(file);
    std::string root = markedRootOf(path);
    if (root.empty())
      root = llvm::sys::path::parent_path(path);
    std::map<std::string, SourceResult> units = CxxUnits(ProjectCache(root)).allCached();
    lowered = lowerUnit(*context);
    units[path].unit = source::encodeUnit(*lowered.unit);
    for (const auto &[start, id] : llvm::zip(
             static_cast<const source::JoinedFiles &>(*lowered.unit->source).starts, lowered.files))
      files[start.first] = id;
    inParallel(1, source::stackBytes, [&](size_t) {
      Project project(root, &*configuration, /*usesCache=*/false);
      for (auto &[name, result] : units)
        project.set(name, {source::Language::Cxx, std::move(result.unit)});
      project.solve(path);
      report = project.reportOn(path, *configuration).value_or(FileReport());
      configuration->hideOtherRules(report);
      for (const StringRef header : files.keys())
        report.headers.emplace_back(header);
      if (baseline)
        project.hideKnownFindings(report, *baseline, *configuration, {path});
    });
    return llvm::Error::success();
  }

  /// Invalid if it is in another unit.
  SourceLocation locate(const Location &at) const {
    const auto file = files.find(at.path);
    return file == files.end()
               ? SourceLocation()
               : context->getSourceManager().translateLineCol(file->second, at.line, at.column);
  }

  ASTContext *context;
  Lowered lowered;
  llvm::StringMap<FileID> files;
  FileReport report;
};

class Check : public clang::tidy::ClangTidyCheck {
public:
  Check(StringRef name, ClangTidyContext *context, StringRef rule)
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
    // A fault has one finding for each severity, one after the other.
    for (ArrayRef<Finding> rest = unit->report.findings; !rest.empty();) {
      const Finding &first = rest.front();
      const ArrayRef<Finding> judged = rest.take_while([&](const Finding &other) {
        return other.rule == first.rule && other.message == first.message &&
               unit->locate(*other.location) == unit->locate(*first.location);
      });
      if (first.rule == rule)
        emit(judged, *match.SourceManager);
      rest = rest.drop_front(judged.size());
    }
  }

private:
  /// The hosts make the checks anew for each unit, and run them on one thread.
  void joinUnit(ASTContext &context) {
    static thread_local std::weak_ptr<Checked> current;
    unit = current.lock();
    if (unit && unit->context == &context)
      return;
    current = unit = std::make_shared<Checked>(&context);
    const SourceManager &sources = context.getSourceManager();
    const SourceLocation start = sources.getLocForStartOfFile(sources.getMainFileID());
    SmallString<256> file = sources.getFilename(start);
    sources.getFileManager().makeAbsolutePath(file);
    if (llvm::Error error = unit->check(file))
      diag(start, "tensor-tidy has not checked this file: %0", DiagnosticIDs::Error)
          << printable(llvm::toString(std::move(error)));
  }

  /// `judged` has one finding for each severity, with the worst last.
  void emit(ArrayRef<Finding> judged, const SourceManager &sources) {
    const Finding &worst = judged.back();
    const SourceLocation place = unit->locate(*worst.location);
    const Fix &fix = worst.fix;
    const SourceLocation start = sources.getLocForStartOfFile(sources.getFileID(place));
    auto hintsOf = [&](const Fix &own) {
      return llvm::map_to_vector(own.edits, [&](const Edit &edit) {
        const SourceLocation begin = start.getLocWithOffset(edit.offset);
        return FixItHint::CreateReplacement(
            CharSourceRange::getCharRange(begin, begin.getLocWithOffset(edit.length)), edit.text);
      });
    };
    const auto hints = hintsOf(fix);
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
        << (fix.safety == Safety::Safe && !isInClangd ? ArrayRef(hints) : ArrayRef<FixItHint>());
    for (const ChainLink &link : worst.chain) {
      const SourceLocation at = link.location ? unit->locate(*link.location) : place;
      note(at.isValid() ? at : place, link.role + " " + link.text);
    }
    for (const std::string &text : worst.notes)
      note(place, text);
    // A fix on a note is offered by clangd, but applied by clang-tidy only with `--fix-notes`.
    if (fix.safety == Safety::Unsafe)
      note(place, fmt::format("{} (unsafe: {})", fix.title, fix.reason)) << ArrayRef(hints);
    else if (fix.safety == Safety::Manual)
      note(place,
           worst.help + (fix.reason.empty() ? "" : " (no automatic fix: " + fix.reason + ")"));
    if (!isInClangd)
      return;
    if (fix.safety == Safety::Safe)
      note(place, fix.title) << ArrayRef(hints);
    Finding suppressed{.rule = worst.rule, .location = worst.location};
    source::offerSuppressions(*unit->lowered.unit, suppressed);
    if (suppressed.fix.isAutomatic())
      note(place, suppressed.fix.title) << ArrayRef<FixItHint>(hintsOf(suppressed.fix));
  }

  StringRef rule;
  bool warnsOfNotes;
  std::shared_ptr<Checked> unit;
};

class Module : public clang::tidy::ClangTidyModule {
public:
  void addCheckFactories(clang::tidy::ClangTidyCheckFactories &factories) override {
    for (const StringRef rule : source::cxxRules())
      factories.registerCheckFactory(checkName(rule),
                                     [rule](StringRef name, ClangTidyContext *context) {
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
