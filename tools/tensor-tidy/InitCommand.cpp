#include "driver/Console.h"
#include "driver/IdleSettings.h"
#include "driver/Repository.h"
#include "driver/source/Project.h"
#include "driver/source/SourceJob.h"
#include "lint/settings/Settings.h"
#include "lint/support/Files.h"
#include "passes/graph/support/NodeSubject.h"
#include "tools/tensor-tidy/Commands.h"
#include "tools/tensor-tidy/Survey.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

#include <filesystem>

namespace tidy {
namespace {

constexpr llvm::StringRef hookFileName = ".pre-commit-config.yaml";
constexpr llvm::StringRef hookEntry = R"(- repo: local
  hooks:
    - id: tensor-tidy
      name: tensor-tidy
      entry: tensor-tidy check --force-exclude
      language: system
      files: '(?i)\.(onnx|onnxtxt|pt2|cpp|cc|cxx|c\+\+|h|hpp|hh|hxx|py|pyw|ipynb)$|(^|/)[^./]+$'
      require_serial: true)";

/// The entries of a list in YAML must line up, so this one goes where the first of `file` is.
std::string hookEntryFor(llvm::StringRef file) {
  size_t indent = 2;
  for (const llvm::StringRef line : llvm::split(file.substr(file.find("repos:")), '\n'))
    if (line.ltrim().starts_with("- ")) {
      indent = line.find('-');
      break;
    }
  std::string text;
  for (const llvm::StringRef line : llvm::split(hookEntry, '\n'))
    text += fmt::format("{}{}\n", std::string(indent, ' '), line);
  return text;
}

/// A JSON string is one in TOML and in YAML too.
std::string quotedText(llvm::StringRef text) {
  std::string result;
  llvm::raw_string_ostream(result) << llvm::json::Value(printable(text));
  return result;
}

std::string quotedList(const auto &texts) {
  return "[" + llvm::join(llvm::map_range(texts, quotedText), ", ") + "]";
}

/// One that matches this path and no other.
std::string patternOf(llvm::StringRef path) {
  std::string pattern = "/";
  for (const char letter : path)
    pattern += letter == '\\'                            ? "\\\\"
               : llvm::StringRef("*?[").contains(letter) ? fmt::format("[{}]", letter)
                                                         : std::string(1, letter);
  return pattern;
}

/// Empty if there is nothing of that name. A link counts even if it leads nowhere.
std::optional<std::string> existingText(const std::string &path) {
  if (!llvm::sys::fs::exists(path) && !llvm::sys::fs::is_symlink_file(path))
    return std::nullopt;
  auto text = llvm::sys::fs::is_regular_file(path) ? llvm::MemoryBuffer::getFile(path) : nullptr;
  return text && *text ? (*text)->getBuffer().str() : "";
}

/// Writes the files that a project lacks, and gives an account of it.
class Setup {
public:
  Setup(const Options &options, llvm::raw_ostream &out)
      : options(options), folder(options.givenPaths().front()), out(out) {}

  llvm::Error run() {
    if (!llvm::sys::fs::is_directory(folder))
      return makeError("{} is not a folder", folder);
    if (llvm::Error error = loadTargets(options.targets, &onnxLexicon()).takeError())
      return error;
    // `check` will say what is wrong with settings that cannot be read.
    const auto earlier = llvm::expectedToOptional(
        SettingsFile::read(inheritsSettings() ? outerSettings() : pathOf(settingsFileName)));
    if (llvm::Error error =
            Survey::of(folder, earlier ? &earlier->excluded : nullptr).moveInto(survey))
      return error;
    out << (survey.contents.empty()
                ? "Found no model, and no code that uses a machine-learning framework.\n"
                : "Found:\n");
    for (const std::string &line : survey.contents)
      out << "  " << printable(line) << '\n';
    if (!survey.ignored.empty())
      out << fmt::format("\nGit ignores {}. `tensor-tidy check` takes such a file only if you name "
                         "it.\n",
                         printable(listed(survey.ignored)));
    out << '\n';
    noteMisplacedSettings(pathOf(settingsFileName), options);
    llvm::Error error = addSettings();
    if (!error)
      error = addHook();
    if (!error && survey.hasLibtorchCode)
      error = addClangdSettings();
    if (!error)
      adviseNextSteps();
    return error;
  }

private:
  std::string pathOf(llvm::StringRef name) const {
    return (folder == "." ? "" : llvm::StringRef(folder).rtrim('/').str() + "/") + name.str();
  }

  std::string relative(llvm::StringRef path) const {
    return std::filesystem::path(absolutePath(path)).lexically_relative(absolutePath(folder));
  }

  /// The nearest in a folder above; empty if there are none.
  std::string outerSettings() const { return SettingsFile::findFor(folder); }

  /// A repository is a project of its own, wherever it lies.
  bool inheritsSettings() const {
    return !existingText(pathOf(settingsFileName)) && !outerSettings().empty() &&
           !Repository::startsAt(folder);
  }

  llvm::Error addSettings() {
    if (inheritsSettings()) {
      out << fmt::format("Kept {}, which applies here too. Settings in this folder would replace "
                         "it, so none were written.\n",
                         printable(displayedPath(outerSettings())));
      if (!options.targets.empty())
        out << "  To apply `--target`, add an `[[override]]` to it, with this folder in `paths` "
               "and "
               "your `targets`.\n";
      return llvm::Error::success();
    }
    std::vector<std::string> targets = options.targets;
    for (std::string &target : targets)
      target = isTargetPath(target) ? relative(target) : target;
    if (existingText(pathOf(settingsFileName)))
      return keep(settingsFileName,
                  targets.empty() ? ""
                                  : fmt::format("; to apply `--target`, set `targets = {}` in it",
                                                quotedList(targets)));
    if (targets.empty())
      targets = {defaultTarget.str()};
    if (llvm::Error error = create(settingsFileName, settings(targets), "for " + listed(targets)))
      return error;
    if (options.targets.empty())
      out << "  That stands for any chip that needs fixed shapes. To name your own, see "
             "`tensor-tidy targets`.\n";
    if (!outerSettings().empty())
      out << fmt::format("  In this repository it replaces {}, which no longer applies here.\n",
                         printable(displayedPath(outerSettings())));
    if (!survey.vendored.empty())
      out << fmt::format(
          "  It excludes {}, as other people's code.\n",
          printable(listed(std::vector(survey.vendored.begin(), survey.vendored.end()),
                           survey.vendored.size())));
    if (!survey.freeSizes.empty())
      out << "  Under `[dims]` it lists the sizes that your models leave open, for you to set.\n";
    return llvm::Error::success();
  }

  llvm::Error addHook() {
    const std::optional<std::string> text = existingText(pathOf(hookFileName));
    if (!text)
      return create(hookFileName, "repos:\n" + hookEntryFor(""), "with a hook for pre-commit");
    const bool hasHook = llvm::any_of(llvm::split(*text, '\n'), [](llvm::StringRef line) {
      return line.split('#').first.contains("tensor-tidy");
    });
    return keep(hookFileName,
                hasHook ? "" : "; add this under its `repos`:\n\n" + hookEntryFor(*text));
  }

  llvm::Error addClangdSettings() {
    return existingText(pathOf(".clangd"))
               ? keep(".clangd", "; tensor-tidy-clangd needs no change to it")
               : create(".clangd", clangdSettings(), "for tensor-tidy-clangd in your editor");
  }

  void adviseNextSteps() const {
    out << fmt::format(R"(
Next{}:
  1. {}:
       tensor-tidy check
  2. If there are too many to mend now, record them, so that only new ones are reported:
       tensor-tidy check --write-baseline tensor-tidy-baseline.json
  3. Check every commit, with pre-commit (`pip install pre-commit`):
)",
                       folder == "." ? "" : ", in " + printable(folder),
                       survey.contents.empty()
                           ? "Once there is something to check, see the findings"
                           : "See the findings");
    const std::string top = repositoryOf(pathOf(hookFileName));
    if (top.empty())
      out << "       git init\n";
    out << "       pre-commit install\n";
    if (!top.empty() && top != absolutePath(folder))
      out << fmt::format("     It reads only the {} at the top of the repository, so move the hook "
                         "to that.\n",
                         hookFileName);
  }

  std::string settings(llvm::ArrayRef<std::string> targets) const {
    std::string text =
        fmt::format("format = 1\n\n# `tensor-tidy targets` lists the others.\ntargets = {}\n",
                    quotedList(targets));
    if (!survey.vendored.empty())
      text +=
          fmt::format("exclude = {}\n", quotedList(llvm::map_range(survey.vendored, patternOf)));
    if (!survey.freeSizes.empty())
      text += "\n# The models leave these sizes open. Set those that you will fix when you "
              "compile.\n[dims]\n";
    for (const auto &[id, size] : survey.freeSizes)
      text += fmt::format("# {} = {}  # in {}\n", id,
                          llvm::all_of(size.example, llvm::isDigit) ? size.example
                                                                    : quotedText(size.example),
                          printable(relative(size.model)));
    return text;
  }

  std::string clangdSettings() const {
    std::string text = "# For tensor-tidy-clangd. Plain clangd ignores the checks that it lacks.\n"
                       "Diagnostics:\n  ClangTidy:\n    Add: ['tensor-*']\n";
    if (const std::string database = findCompilationDatabase(folder + "/.clangd");
        !database.empty())
      text += fmt::format("CompileFlags:\n  CompilationDatabase: {}\n",
                          quotedText(relative(llvm::sys::path::parent_path(database))));
    return text;
  }

  llvm::Error keep(llvm::StringRef name, llvm::StringRef remark) const {
    out << "Kept " << printable(pathOf(name)) << remark << '\n';
    return llvm::Error::success();
  }

  llvm::Error create(llvm::StringRef name, llvm::StringRef contents,
                     llvm::StringRef purpose) const {
    if (llvm::Error error = replaceFile(pathOf(name), contents))
      return makeError("cannot write {}: {}", pathOf(name), llvm::toString(std::move(error)));
    out << fmt::format("Wrote {}, {}.\n", printable(pathOf(name)), printable(purpose));
    return llvm::Error::success();
  }

  const Options &options;
  std::string folder;
  llvm::raw_ostream &out;
  Survey survey;
};

} // namespace

llvm::Expected<ExitCode> runInit(Options &options) {
  std::string text;
  llvm::raw_string_ostream account(text);
  llvm::Error failure = Setup(options, account).run();
  if (failure && text.empty())
    return failure;
  if (llvm::Error error = joinErrors(
          writeReport(options, [&](llvm::raw_ostream &out) { out << text; }), std::move(failure)))
    return error;
  return ExitCode::Clean;
}

} // namespace tidy
