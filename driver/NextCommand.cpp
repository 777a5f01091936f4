#include "driver/NextCommand.h"

#include "driver/source/SourceJob.h"
#include "lint/support/Text.h"
#include "passes/source/python/Document.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

std::string commandFor(llvm::StringRef verb, const FileReport &file, const Options &options,
                       llvm::ArrayRef<std::string> more = {}) {
  std::vector<std::string> words = {"tensor-tidy", verb.str(), shellWord(file.path)};
  auto addEach = [&](const std::string &flag, llvm::ArrayRef<std::string> values) {
    for (const std::string &value : values)
      words.push_back(flag + " " + shellWord(value));
  };
  if (verb == "check") {
    llvm::append_range(words, targetFlags(options));
    addEach("--select", options.select);
    addEach("--ignore", options.ignore);
    if (!options.baseline.empty())
      addEach("--baseline", options.baseline);
  }
  llvm::append_range(words, file.pins);
  llvm::append_range(words, more);
  if (verb == "check" && !options.buildPath.empty())
    addEach("-p", options.buildPath);
  if (verb == "check" && options.compilerFlags) {
    words.emplace_back("--");
    llvm::append_range(words, llvm::map_range(*options.compilerFlags, shellWord));
  }
  return llvm::join(words, " ");
}

bool isSource(const FileReport &file) {
  return isCxxSource(file.path) || isCxxHeader(file.path) || python::isPython(file.path);
}

/// The flags that show the file's fixes; empty if it has none.
std::string flagsForFixes(const FileReport &file) {
  Safety best = Safety::Manual;
  for (const Finding &finding : file.findings)
    if (finding.location)
      best = std::min(best, finding.fix.safety);
  constexpr std::array flags = {"--fix", "--diff --unsafe-fixes", ""};
  return flags[static_cast<size_t>(best)];
}

/// Whether several files of one folder have fixes, and the report has shown all that those change.
bool fixesWholeFolder(const Report &report, const Options &options) {
  return options.givenPaths().size() == 1 &&
         llvm::count_if(report.files,
                        [](const FileReport &file) { return !flagsForFixes(file).empty(); }) > 1 &&
         llvm::none_of(report.files,
                       [](const FileReport &file) { return file.known + file.earlier > 0; });
}

} // namespace

std::vector<std::string> targetFlags(const Options &options) {
  std::vector<std::string> flags(options.targets.size());
  llvm::transform(options.targets, flags.begin(),
                  [](const std::string &target) { return "--target " + shellWord(target); });
  if (!options.config.empty())
    flags.push_back("--config " + shellWord(options.config));
  return flags;
}

std::string fixCommandWithTail(const Options &options) {
  if (!options.modelFile.empty())
    return R"(tensor_tidy.fix(..., host_tail="tail.onnx"))";
  auto pathWord = [](llvm::StringRef path) {
    return shellWord(path.starts_with("-") ? "./" + path.str() : path.str());
  };
  std::vector<std::string> words = {"tensor-tidy fix", pathWord(options.paths.front())};
  for (const Pins::Pin &pin : options.pins.pins)
    words.push_back(pin.spelling());
  for (const std::string &bound : options.bounds)
    words.push_back("--bound " + shellWord(bound));
  llvm::append_range(words, targetFlags(options));
  if (options.allowsUnsafeFixes)
    words.emplace_back("--unsafe-fixes");
  if (!options.sample.empty())
    words.push_back("--sample " + pathWord(options.sample));
  if (!options.tolerance.empty())
    words.push_back("--tolerance " + shellWord(options.tolerance));
  if (options.skipsVerification)
    words.emplace_back("--no-verify");
  llvm::StringRef stem = options.output;
  stem.consume_back_insensitive(".onnx");
  words.push_back("--host-tail " + pathWord(stem.str() + ".tail.onnx"));
  words.push_back("-o " + pathWord(options.output));
  return llvm::join(words, " ");
}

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
  const auto safeCommand = worstFile->fixCommands.find(Safety::Safe);
  const bool mayFix = safeCommand != worstFile->fixCommands.end();
  if (mayFix && llvm::any_of(worstFile->findings, [&](const Finding &finding) {
        return finding.fix.safety == Safety::Safe && (&finding == worst || !worst->needsValues);
      }))
    return safeCommand->second;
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
  for (const FileReport &file : report.files)
    if (const std::string flags = flagsForFixes(file); !flags.empty())
      return commandFor("check",
                        fixesWholeFolder(report, options) ? FileReport{options.givenPaths().front()}
                                                          : file,
                        options, flags);
  // Sizes that were only given to `check` are yet to be written into the model.
  const bool mayPin = mayFix && !worstFile->pins.empty();
  if (worst && worst->severity != Severity::Note)
    return mayPin ? safeCommand->second : "tensor-tidy rule " + worst->rule;
  if (options.targets.empty() && worstFile->verdicts.front().first == defaultTarget)
    return commandFor("check", *worstFile, options, {"--target tpu-v5e"});
  if (mayPin)
    return safeCommand->second;
  return isSource(*worstFile) ? "" : commandFor("shapes", *worstFile, options);
}

} // namespace tidy
