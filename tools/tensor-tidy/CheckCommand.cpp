#include "driver/BaselineSetup.h"
#include "driver/Console.h"
#include "driver/IdleSettings.h"
#include "driver/KnownFindings.h"
#include "driver/NextCommand.h"
#include "driver/Outputs.h"
#include "driver/SourceRun.h"
#include "driver/graph/ModelRun.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"
#include "tools/tensor-tidy/Commands.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FileSystem.h"

namespace tidy {
namespace {

llvm::Error guardOutputsOfCheck(llvm::ArrayRef<Input> inputs, const Options &options) {
  std::vector<Output> outputs;
  if (!reportsToConsole(options))
    outputs.push_back({Output::Report, options.output});
  if (!options.baselineToWrite.empty())
    outputs.push_back({Output::Baseline, options.baselineToWrite});
  return guardOutputs(outputs, llvm::map_to_vector(inputs, std::mem_fn(&Input::path)));
}

llvm::Error nothingToCheck(const Options &options) {
  if (const std::vector<std::string> ignored = ignoredInputs(options); !ignored.empty())
    return makeError("there is nothing to check in {} but what git ignores: {}; name such a file "
                     "to check it",
                     listed(options.givenPaths()), listed(ignored));
  return makeError("there is no .onnx, .onnxtxt or .pt2 file, no C++ that includes torch, and no "
                   "Python that uses a framework, in {}",
                   listed(options.givenPaths()));
}

/// Adds what a search left out. Whatever was not checked has the verdict `unknown`.
void addUnchecked(llvm::ArrayRef<Input> inputs, Report &report) {
  llvm::StringMap<const Configuration *> configurationOf;
  for (const Input &input : inputs) {
    configurationOf[input.path] = input.configuration.get();
    if (input.kind == Input::Unreadable || input.kind == Input::Skipped)
      (input.kind == Input::Skipped ? report.skipped : report.files)
          .push_back({input.path, input.reason});
  }
  for (FileReport &file : llvm::concat<FileReport>(report.files, report.skipped))
    if (!file.error.empty())
      for (const Target &target : configurationOf.lookup(file.path)->targets)
        addVerdicts(file.verdicts, {{target.name, Verdict::Unknown}});
}

/// Says once for each stack that judged a file, and that its vendor has left, what replaces it.
void noteDeprecatedStacks(llvm::ArrayRef<Input> inputs, const Report &report,
                          const Options &options) {
  llvm::StringSet<> judges;
  for (const FileReport &file : report.files)
    judges.insert_range(llvm::make_first_range(file.verdicts));
  llvm::StringSet<> reasons;
  for (const Input &input : inputs)
    for (const Target &named : input.configuration->targets)
      for (const Target *target : named.meanings())
        if (const auto &deprecation = target->stack->deprecation;
            deprecation && judges.contains(target->name) &&
            (target == &named || target->name != named.name) &&
            reasons.insert(deprecation->reason).second)
          printNote(options,
                    fmt::format("{} is deprecated: {}", target->name, deprecation->reason));
}

llvm::Expected<ExitCode> recordBaseline(KnownFindings &accepted, const Report &report,
                                        const Options &options) {
  if (llvm::Error error = accepted.writeBaseline(report))
    return error;
  size_t count = 0;
  for (const FileReport &file : report.files)
    count += llvm::count_if(file.findings, [](const Finding &f) { return !f.impacts.empty(); });
  printNote(options,
            fmt::format("recorded {} in {}", counted(count, "finding"), options.baselineToWrite));
  if (const std::string remark = setUpBaseline(options); !remark.empty())
    printNote(options, remark);
  return exitCodeOf(report) == ExitCode::Failed ? ExitCode::Failed : ExitCode::Clean;
}

void writeSuppressions(SourceRun &sources, const KnownFindings &accepted, const Report &models,
                       const Options &options) {
  const std::vector<std::string> left =
      sources.suppress([&](std::vector<FileReport> &files) { accepted.preview(files); });
  if (!options.showsDiff)
    sources.writeFixes();
  printNote(options, fmt::format("{} {}", options.showsDiff ? "would write" : "wrote",
                                 counted(sources.fixCount(), "suppression")));
  for (const std::string &reason : left)
    printNote(options, reason);
  std::vector<FileReport> files = models.files;
  accepted.preview(files);
  for (const FileReport &file : files)
    if (!file.findings.empty())
      printNote(options, fmt::format("{} takes no comments; name its nodes under `[[suppress]]` in "
                                     "tensor-tidy.toml, or use `--write-baseline`",
                                     file.path));
}

/// As in Ruff, the status says whether there is anything to change.
llvm::Expected<ExitCode> showDiff(const SourceRun &sources, const Report &report,
                                  const Options &options) {
  const std::string diff = sources.diff();
  // A patch must be exact, but a terminal must not be sent what a file holds.
  auto write = [&](llvm::raw_ostream &out) {
    if (!out.is_displayed()) {
      out << diff;
      return;
    }
    for (llvm::StringRef line : llvm::split(llvm::StringRef(diff).rtrim('\n'), '\n'))
      out << llvm::join(llvm::map_range(llvm::split(line.rtrim('\r'), '\t'), printable), "\t")
          << '\n';
  };
  if (llvm::Error error = writeReport(options, write))
    return error;
  const bool hasUnsafe = llvm::any_of(report.files, [](const FileReport &file) {
    return llvm::any_of(file.findings,
                        [](const Finding &f) { return f.fix.safety == Safety::Unsafe; });
  });
  if (!options.writesSuppressions)
    printNote(options, fmt::format("would fix {}{}", counted(report.fixed, "finding"),
                                   hasUnsafe && !options.allowsUnsafeFixes
                                       ? "; `--unsafe-fixes` would fix more"
                                       : ""));
  if (exitCodeOf(report) == ExitCode::Failed || !sources.errors.empty())
    return ExitCode::Failed;
  return diff.empty() ? ExitCode::Clean : ExitCode::Findings;
}

llvm::Expected<ExitCode> showRoots(const SourceRun &sources, const Report &report,
                                   const Options &options) {
  const std::vector<std::string> roots = sources.roots();
  if (llvm::Error error = writeReport(options, [&](llvm::raw_ostream &out) {
        for (const std::string &line : roots)
          out << printable(line) << '\n';
      }))
    return error;
  if (roots.empty())
    printNote(options, "these files have no root; `roots` in tensor-tidy.toml can name some");
  return exitCodeOf(report) == ExitCode::Failed ? ExitCode::Failed : ExitCode::Clean;
}

} // namespace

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

llvm::Expected<ExitCode> runCheck(Options &options) {
  std::optional<Since> since;
  if (options.since)
    if (llvm::Error error = Since::open(options).moveInto(since))
      return error;
  llvm::Expected<std::vector<Input>> inputs = findInputs(options);
  if (!inputs)
    return inputs.takeError();
  const std::string first = options.givenPaths().front();
  noteMisplacedSettings(llvm::sys::fs::is_directory(first) ? first + "/file" : first, options);
  if (llvm::Error error = guardOutputsOfCheck(*inputs, options))
    return error;
  llvm::Expected<KnownFindings> accepted = KnownFindings::open(*inputs, options);
  if (!accepted)
    return accepted.takeError();
  Report report{checkModels(*inputs, options)};
  // A pin may have been meant for a file that could not be read, or that is not in this commit.
  if (exitCodeOf(report) != ExitCode::Failed && !options.forcesExclude)
    if (llvm::Error error = options.pins.requireAllUsed())
      return error;

  SourceRun sources(*inputs, options);
  if (options.writesSuppressions)
    writeSuppressions(sources, *accepted, report, options);
  else if (options.fixes || options.showsDiff)
    sources.fix();
  if (options.fixes && !options.showsDiff)
    sources.writeFixes();
  report.fixed = options.writesSuppressions ? 0 : sources.fixCount();
  for (FileReport &file : sources.reports()) {
    file.error = withDisplayedPaths(file.error);
    report.files.push_back(std::move(file));
  }
  addUnchecked(*inputs, report);
  // Where no report follows, these would go unnamed.
  if (report.files.empty() || options.showsDiff || !options.baselineToWrite.empty())
    for (const FileReport &file : report.skipped)
      printNote(options, fmt::format("{} is not checked: {}", file.path, file.error));
  if (report.files.empty() && !options.forcesExclude)
    return nothingToCheck(options);
  noteDeprecatedStacks(*inputs, report, options);
  for (const std::string &remark : sources.remarks())
    printNote(options, remark);
  const bool printsFindings =
      !options.showsRoots && !options.showsDiff && options.baselineToWrite.empty();
  if (printsFindings)
    accepted->filter(report, since ? &*since : nullptr);
  if (printsFindings)
    reportUnfittingRoots(sources, *inputs, options, report);
  for (const FileReport &file : report.files)
    if (!file.error.empty())
      printError(options, file.path + ": " + file.error);
  for (const std::string &error : sources.errors)
    printError(options, error);
  if (options.showsRoots)
    return showRoots(sources, report, options);
  if (options.showsDiff)
    return showDiff(sources, report, options);

  if (!options.baselineToWrite.empty())
    return recordBaseline(*accepted, report, options);

  report.since = options.since.value_or("");
  // No command can name a model in memory.
  if (options.modelFile.empty()) {
    llvm::for_each(report.files, handOutFixCommands);
    report.nextCommand = nextCommand(report, options);
  }
  if (options.addsText) {
    llvm::raw_string_ostream text(report.text);
    writeText(report, text);
  }
  auto *write = llvm::StringSwitch<decltype(&writeText)>(options.format)
                    .Case("concise", writeConcise)
                    .Case("json", writeJson)
                    .Case("sarif", writeSarif)
                    .Case("github", writeGithub)
                    .Case("html", writeHtml)
                    .Default(writeText);
  if (llvm::Error error = writeReport(options, [&](llvm::raw_ostream &out) { write(report, out); }))
    return error;
  return sources.errors.empty() ? exitCodeOf(report) : ExitCode::Failed;
}

} // namespace tidy
