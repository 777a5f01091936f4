#include "checks/graph/Checks.h"
#include "lint/Report.h"
#include "lint/Rule.h"
#include "passes/graph/ShapeAnalysis.h"
#include "tools/tensor-tidy/Console.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

namespace fs = llvm::sys::fs;

/// Hidden folders, virtual environments and linked folders are not the project's own.
llvm::Error addModelsIn(llvm::StringRef folder, std::vector<std::string> &paths) {
  std::vector<std::string> found;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error, /*follow_symlinks=*/false), end;
       entry != end && !error; entry.increment(error)) {
    llvm::StringRef name = llvm::sys::path::filename(entry->path());
    if (name.starts_with(".") || name == "site-packages" || name == "node_modules")
      entry.no_push();
    else if (ModelFile::hasModelExtension(name) && !fs::is_directory(entry->path()))
      found.push_back(llvm::sys::path::remove_leading_dotslash(entry->path()).str());
  }
  if (error)
    return makeError("cannot list everything in {}: {}", folder, error.message());
  llvm::sort(found);
  llvm::append_range(paths, found);
  return llvm::Error::success();
}

llvm::Expected<std::vector<std::string>> findModels(const Options &options) {
  const std::vector<std::string> given =
      options.paths.empty() ? std::vector<std::string>{"."} : options.paths;
  std::vector<std::string> paths;
  for (const std::string &path : given) {
    if (!fs::is_directory(path))
      paths.push_back(path);
    else if (llvm::Error error = addModelsIn(path, paths))
      return error;
  }
  if (paths.empty())
    return makeError("there is no .onnx or .onnxtxt file in {}", listed(given));
  llvm::StringSet<> seen;
  llvm::erase_if(paths, [&](const std::string &path) { return !seen.insert(path).second; });
  if (llvm::any_of(paths,
                   [&](const std::string &path) { return fs::equivalent(path, options.output); }))
    return makeError("`-o {}` would overwrite a model that is being checked",
                     shellWord(options.output));
  return paths;
}

llvm::Expected<std::vector<Target>> loadTargets(const Options &options) {
  std::vector<Target> targets;
  for (const std::string &name :
       options.targets.empty() ? std::vector{defaultTarget.str()} : options.targets) {
    llvm::Expected<Target> target = loadTarget(name);
    if (!target)
      return target.takeError();
    if (llvm::none_of(targets, [&](const Target &other) { return other.name == target->name; }))
      targets.push_back(std::move(*target));
  }
  return targets;
}

llvm::Error checkFile(FileReport &report, llvm::ArrayRef<Target> targets, Pins &pins, bool isLast) {
  llvm::Expected<ModelFile> file = ModelFile::open(report.path);
  if (!file)
    return file.takeError();
  auto analysis = ShapeAnalysis::run(*file, pins);
  if (!analysis)
    return analysis.takeError();
  for (const Pins::Pin &pin : pins.pins)
    if (pin.isUsedByLast)
      report.pins.push_back(pin.spelling());
  Reporter reporter(targets, report);
  checkGraph(**analysis, reporter);
  // Taking a large graph apart costs a fifth of the run, and the process is about to end.
  if (isLast) {
    llvm::BuryPointer(std::move(*analysis));
    llvm::BuryPointer(std::make_unique<ModelFile>(std::move(*file)));
  }
  return llvm::Error::success();
}

std::string commandFor(llvm::StringRef verb, const FileReport &file, const Options &options,
                       llvm::ArrayRef<std::string> more = {}) {
  std::vector<std::string> words = {"tensor-tidy", verb.str(), shellWord(file.path)};
  auto addEach = [&](const std::string &flag, llvm::ArrayRef<std::string> values) {
    for (const std::string &value : values)
      words.push_back(flag + " " + shellWord(value));
  };
  if (verb == "check") {
    addEach("--target", options.targets);
    addEach("--select", options.select);
    addEach("--ignore", options.ignore);
  }
  llvm::append_range(words, file.pins);
  llvm::append_range(words, more);
  return llvm::join(words, " ");
}

/// Pin what can be pinned; else read about the worst finding; else go on to a real chip.
std::string nextCommand(const Report &report, const Options &options) {
  const FileReport *worstFile = nullptr;
  const Finding *worst = nullptr;
  for (const FileReport &file : report.files) {
    if (!worstFile && file.error.empty())
      worstFile = &file;
    for (const Finding &finding : file.findings) {
      if (!worst || finding.severity > worst->severity) {
        worst = &finding;
        worstFile = &file;
      }
    }
  }
  if (!worstFile)
    return "";
  // A command that runs as printed comes before one with placeholders.
  for (bool needsValues : {false, true}) {
    constexpr size_t maxArguments = 32;
    std::vector<std::string> arguments;
    for (const Finding &finding : worstFile->findings)
      for (const std::string &argument : finding.arguments)
        if (finding.needsValues == needsValues && arguments.size() < maxArguments &&
            !llvm::is_contained(arguments, argument))
          arguments.push_back(argument);
    if (!arguments.empty())
      return commandFor("check", *worstFile, options, arguments);
  }
  if (worst && worst->severity != Severity::Note)
    return "tensor-tidy rule " + worst->rule;
  if (options.targets.empty())
    return commandFor("check", *worstFile, options, {"--target tpu-v5e"});
  return commandFor("shapes", *worstFile, options);
}

ExitCode exitCodeOf(const Report &report) {
  ExitCode code = ExitCode::Clean;
  for (const FileReport &file : report.files) {
    if (!file.error.empty())
      return ExitCode::Failed;
    if (llvm::any_of(file.findings, [](const Finding &f) { return f.severity != Severity::Note; }))
      code = ExitCode::Findings;
  }
  return code;
}

} // namespace

llvm::Expected<ExitCode> runCheck(Options &options) {
  llvm::Expected<std::vector<Target>> targets = loadTargets(options);
  if (!targets)
    return targets.takeError();
  llvm::Expected<llvm::StringSet<>> rules = selectRules(options.select, options.ignore);
  if (!rules)
    return rules.takeError();
  llvm::Expected<std::vector<std::string>> paths = findModels(options);
  if (!paths)
    return paths.takeError();

  Report report;
  for (const std::string &path : *paths) {
    FileReport &file = report.files.emplace_back(path);
    if (llvm::Error error = checkFile(file, *targets, options.pins, &path == &paths->back())) {
      file.error = llvm::toString(std::move(error));
      printError(options, path + ": " + file.error);
    }
    file.hidden =
        std::erase_if(file.findings, [&](const Finding &f) { return !rules->contains(f.rule); });
  }
  // A pin may have been meant for a file that could not be read.
  if (exitCodeOf(report) != ExitCode::Failed)
    if (llvm::Error error = options.pins.requireAllUsed())
      return error;

  report.nextCommand = nextCommand(report, options);
  auto *write = options.format == "json"      ? writeJson
                : options.format == "concise" ? writeConcise
                                              : writeText;
  if (llvm::Error error = writeReport(options, [&](llvm::raw_ostream &out) { write(report, out); }))
    return error;
  return exitCodeOf(report);
}

} // namespace tidy
