#include "checks/graph/Checks.h"
#include "checks/graph/OfferFixes.h"
#include "tools/tensor-tidy/Console.h"
#include "tools/tensor-tidy/NextCommand.h"
#include "tools/tensor-tidy/SourceRun.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BuryPointer.h"

namespace tidy {
namespace {

llvm::Error checkModel(FileReport &report, const Configuration &configuration, Options &options,
                       bool isLast) {
  Pins &pins = options.pins;
  llvm::Expected<ModelFile> file = ModelFile::open(report.path);
  if (!file)
    return file.takeError();
  auto analysis = ShapeAnalysis::run(*file, pins);
  if (!analysis)
    return analysis.takeError();
  for (const Pins::Pin &pin : pins.pins)
    if (pin.isUsedByLast)
      report.pins.push_back(pin.spelling());
  Reporter reporter(configuration.targets, report);
  checkGraph(**analysis, reporter);
  report.hidden = std::erase_if(
      report.findings, [&](const Finding &f) { return !configuration.rules.contains(f.rule); });
  offerFixes(**analysis, pins, configuration.targets, targetFlags(options), report);
  // Taking a large graph apart costs a fifth of the run, and the process is about to end.
  if (isLast) {
    llvm::BuryPointer(std::move(*analysis));
    llvm::BuryPointer(std::make_unique<ModelFile>(std::move(*file)));
  }
  return llvm::Error::success();
}

void checkModels(llvm::ArrayRef<Input> inputs, Options &options, Report &report) {
  for (const Input &input : inputs) {
    if (input.kind != Input::Model)
      continue;

    FileReport &file = report.files.emplace_back(input.path);
    if (llvm::Error error =
            checkModel(file, *input.configuration, options, &input == &inputs.back()))
      file.error = llvm::toString(std::move(error));
  }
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
  printNote(options, fmt::format("would fix {}{}", counted(report.fixed, "finding"),
                                 hasUnsafe && !options.allowsUnsafeFixes
                                     ? "; `--unsafe-fixes` would fix more"
                                     : ""));
  if (exitCodeOf(report) == ExitCode::Failed || !sources.errors.empty())
    return ExitCode::Failed;
  return diff.empty() ? ExitCode::Clean : ExitCode::Findings;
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
  llvm::Expected<std::vector<Input>> inputs = findInputs(options);
  if (!inputs)
    return inputs.takeError();
  Report report;
  checkModels(*inputs, options, report);
  // A pin may have been meant for a file that could not be read.
  if (exitCodeOf(report) != ExitCode::Failed)
    if (llvm::Error error = options.pins.requireAllUsed())
      return error;

  SourceRun sources(*inputs, options);
  if (options.fixes || options.showsDiff)
    sources.fix();
  if (options.fixes && !options.showsDiff)
    sources.writeFixes();
  report.fixed = sources.fixCount();
  llvm::append_range(report.files, sources.reports());
  if (report.files.empty())
    return makeError("there is no .onnx or .onnxtxt file, and no C++ that includes torch, in {}",
                     listed(options.paths.empty() ? std::vector<std::string>{"."} : options.paths));
  for (const std::string &remark : sources.remarks())
    printNote(options, remark);
  for (const FileReport &file : report.files)
    if (!file.error.empty())
      printError(options, file.path + ": " + file.error);
  for (const std::string &error : sources.errors)
    printError(options, error);
  if (options.showsDiff)
    return showDiff(sources, report, options);

  report.nextCommand = nextCommand(report, options);
  auto *write = options.format == "json"      ? writeJson
                : options.format == "concise" ? writeConcise
                                              : writeText;
  if (llvm::Error error = writeReport(options, [&](llvm::raw_ostream &out) { write(report, out); }))
    return error;
  return sources.errors.empty() ? exitCodeOf(report) : ExitCode::Failed;
}

} // namespace tidy
