#include "driver/Console.h"
#include "driver/Includes.h"
#include "driver/Inputs.h"
#include "driver/Progress.h"
#include "driver/Walk.h"
#include "driver/graph/Formats.h"
#include "driver/source/SourceJob.h"
#include "lint/support/Files.h"
#include "passes/graph/support/NodeSubject.h"
#include "passes/source/python/Document.h"
#include "passes/source/python/Lower.h"
#include "tools/tensor-tidy/Commands.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

#include <filesystem>

namespace tidy {
namespace {

constexpr llvm::StringRef hookEntry = R"(  - repo: local
    hooks:
      - id: tensor-tidy
        name: tensor-tidy
        entry: tensor-tidy check --force-exclude
        language: system
        files: '(?i)\.(onnx|onnxtxt|pt2|cpp|cc|cxx|c\+\+|h|hpp|hh|hxx|py|pyw|ipynb)$'
        require_serial: true
)";

/// A JSON string is one in TOML and in YAML too.
std::string quotedText(llvm::StringRef text) {
  std::string result;
  llvm::raw_string_ostream(result) << llvm::json::Value(printable(text));
  return result;
}

std::string quotedList(const auto &texts) {
  return "[" + llvm::join(llvm::map_range(texts, quotedText), ", ") + "]";
}

class Survey {
public:
  explicit Survey(const Options &options)
      : options(options), folder(options.givenPaths().front()) {}

  llvm::Error survey() {
    if (!llvm::sys::fs::is_directory(folder))
      return makeError("{} is not a folder", folder);
    if (llvm::Error error = loadTargets(options.targets, &onnxLexicon()).takeError())
      return error;
    auto found =
        searchFolder(folder, [&](llvm::StringRef path, bool isFolder) -> llvm::Expected<bool> {
          const llvm::StringRef name = llvm::sys::path::filename(path);
          const bool isVendored =
              isFolder &&
              llvm::is_contained(
                  {"third_party", "third-party", "3rdparty", "vendor", "external", "extern"}, name);
          if (isVendored)
            vendored.insert(name.str() + "/");
          return isVendored;
        });
    if (!found)
      return found.takeError();
    sourceCount =
        llvm::count_if(Includes(found->files).usersOfTorch().keys(),
                       [](llvm::StringRef file) { return uncheckedDialectOf(file).empty(); });
    Progress progress;
    for (const std::string &file : found->files)
      if (hasModelExtension(file)) {
        progress.start("reading " + file);
        addModel(file);
      } else if (python::isPython(file) && llvm::sys::fs::is_regular_file(file)) {
        const auto buffer = llvm::MemoryBuffer::getFile(file);
        pythonCount += buffer && python::mayUseFramework((*buffer)->getBuffer()) ? 1 : 0;
      }
    return llvm::Error::success();
  }

  llvm::Error write(llvm::raw_ostream &out) const {
    out << fmt::format("Found {}{} and {} that {} torch.\n", counted(modelCount, "model"),
                       pythonCount > 0 ? ", " + counted(pythonCount, "Python file") : "",
                       counted(sourceCount, "C++ file"), sourceCount == 1 ? "uses" : "use");
    llvm::Error error = create(settingsFileName, settings(), "", out);
    if (!error)
      error = create(".pre-commit-config.yaml", "repos:\n" + hookEntry.str(),
                     "add this under its `repos`:\n\n" + hookEntry.str(), out);
    if (!error && sourceCount > 0)
      error = create(".clangd", clangdSettings(), "tensor-tidy-clangd needs no change to it", out);
    if (!error)
      out << "Next: `pre-commit install`, and `tensor-tidy check`. To leave today's findings for "
             "later, see `baseline` in the settings.\n";
    return error;
  }

private:
  void addModel(const std::string &path) {
    ++modelCount;
    Pins none;
    // `check` will say what is wrong with one that cannot be read.
    auto file = llvm::expectedToOptional(openModel(path));
    auto analysis =
        file ? llvm::expectedToOptional(ShapeAnalysis::run(**file, none)) : std::nullopt;
    if (analysis)
      for (const auto &[dimension, size] :
           llvm::zip((*analysis)->dimensions, (*analysis)->suggestedSizes))
        freeSizes.try_emplace(dimension.id,
                              llvm::all_of(size.value, llvm::isDigit) ? size.value
                                                                      : '"' + size.value + '"',
                              relative(path));
  }

  std::string relative(llvm::StringRef path) const {
    return std::filesystem::path(absolutePath(path)).lexically_relative(absolutePath(folder));
  }

  std::string settings() const {
    std::vector<std::string> targets = options.targets;
    for (std::string &target : targets)
      target = isTargetPath(target) ? relative(target) : target;
    std::string text =
        fmt::format("format = 1\n\n# `tensor-tidy targets` lists the others.\ntargets = {}\n",
                    quotedList(targets.empty() ? std::vector{defaultTarget.str()} : targets));
    if (!vendored.empty())
      text += fmt::format("exclude = {}\n", quotedList(vendored));
    text += "\n# Record it with `tensor-tidy check --write-baseline tensor-tidy-baseline.json`.\n"
            "# baseline = \"tensor-tidy-baseline.json\"\n";
    if (!freeSizes.empty())
      text += "\n# The models leave these sizes open. Set those that you will fix when you "
              "compile.\n[dims]\n";
    for (const auto &[id, example] : freeSizes)
      text += fmt::format("# {} = {}  # in {}\n", id, example.first, printable(example.second));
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

  llvm::Error create(llvm::StringRef name, llvm::StringRef contents, llvm::StringRef ifItExists,
                     llvm::raw_ostream &out) const {
    const std::string path = (folder == "." ? "" : folder + "/") + name.str();
    // A link counts even if it leads nowhere.
    if (llvm::sys::fs::exists(path) || llvm::sys::fs::is_symlink_file(path)) {
      auto text =
          llvm::sys::fs::is_regular_file(path) ? llvm::MemoryBuffer::getFile(path) : nullptr;
      const bool isSetUp =
          ifItExists.empty() || (text && *text && (*text)->getBuffer().contains("tensor-tidy"));
      out << "Kept " << printable(path) << (isSetUp ? "" : "; " + ifItExists.str()) << '\n';
      return llvm::Error::success();
    }
    if (llvm::Error error = replaceFile(path, contents))
      return makeError("cannot write {}: {}", path, llvm::toString(std::move(error)));
    out << "Wrote " << printable(path) << '\n';
    return llvm::Error::success();
  }

  const Options &options;
  std::string folder;
  size_t modelCount = 0;
  size_t sourceCount = 0;
  size_t pythonCount = 0;
  std::set<std::string> vendored;
  /// An example size, and the first model that has it.
  std::map<std::string, std::pair<std::string, std::string>> freeSizes;
};

} // namespace

llvm::Expected<ExitCode> runInit(Options &options) {
  Survey project(options);
  if (llvm::Error error = project.survey())
    return error;
  std::string text;
  llvm::raw_string_ostream account(text);
  llvm::Error failure = project.write(account);
  if (llvm::Error error = joinErrors(
          writeReport(options, [&](llvm::raw_ostream &out) { out << text; }), std::move(failure)))
    return error;
  return ExitCode::Clean;
}

} // namespace tidy
