#include "checks/graph/OfferFixes.h"
#include "driver/Console.h"
#include "driver/IdleSettings.h"
#include "driver/NextCommand.h"
#include "driver/Progress.h"
#include "driver/graph/Buckets.h"
#include "driver/graph/Formats.h"
#include "driver/graph/ModelRun.h"
#include "lint/support/Files.h"
#include "onnx_import/ModelFile.h"
#include "tools/tensor-tidy/Commands.h"
#include "tools/tensor-tidy/FixDecoder.h"
#include "tools/tensor-tidy/FixRequest.h"

namespace tidy {
namespace {

class Fixer {
public:
  explicit Fixer(const Options &options)
      : options(options), input(options.fileOfModel(options.paths.front())) {
    report.input = options.paths.front();
  }

  llvm::Error run() {
    llvm::Expected<BucketPlan> plan = planBuckets(options);
    if (!plan)
      return plan.takeError();
    if (llvm::Error error = prepare(*plan))
      return error;
    for (Bucket &bucket : plan->buckets) {
      if (llvm::Error error = fix(bucket))
        return error;
      if (report.refusal) {
        report.outputs.clear();
        report.findings = {};
        return llvm::Error::success();
      }
      if (!report.outputs.back().tail)
        bucket.tailPath.clear();
    }
    if (!plan->manifestPath.empty()) {
      if (llvm::Error error =
              PendingFile::beside(realPath(plan->manifestPath)).moveInto(stagings.emplace_back()))
        return error;
      if (llvm::Error error = stagings.back()->write(plan->manifest()).takeError())
        return error;
      report.manifestPath = plan->manifestPath;
    }
    report.findings.nextCommand = report.tailCommand;
    return PendingFile::commit(stagings);
  }

  FixReport report;

private:
  /// Finds what is wrong with the call, before any work is done.
  llvm::Error prepare(const BucketPlan &plan) {
    for (const Bucket &bucket : plan.buckets)
      if (options.hostTail && (bucket.tailPath.empty() || isNoBinaryFile(bucket.tailPath)))
        return makeError(
            "`--host-tail {}`: the tail is a binary model, and needs a file such as `tail.onnx`",
            shellWord(bucket.tailPath));
    if (llvm::Error error =
            FixRequest::of(options, llvm::map_to_vector(plan.buckets, std::mem_fn(&Bucket::path)))
                .moveInto(given))
      return error;
    return guardOutputs(plan.outputs(options.output, given.hasExternalWeights),
                        {input, options.sample});
  }

  /// What is judged is the file, read back as anyone would read it.
  llvm::Expected<Analysed> stage(const ModelFile &model, const std::string &path) {
    if (llvm::Error error = PendingFile::beside(realPath(path)).moveInto(stagings.emplace_back()))
      return error;
    llvm::Expected<std::string> staged = stagings.back()->write(model);
    if (!staged)
      return staged.takeError();
    return Analysed::open(*staged, {}, Rigour::Usual);
  }

  /// A caller would run the tail of an earlier run after a model that it does not belong to.
  llvm::Error removeOldTail(FixedModel &model) {
    const std::string path = realPath(model.tailPath);
    const std::optional<ModelFile> old = llvm::expectedToOptional(ModelFile::open(path));
    model.removedOldTail = old && old->isTail();
    if (!model.removedOldTail)
      return llvm::Error::success();
    if (llvm::Error error = PendingFile::beside(path).moveInto(stagings.emplace_back()))
      return error;
    stagings.back()->removeOld(*old);
    return llvm::Error::success();
  }

  void tryTail(const RewriteRequest &request, const Rewritten *whole) {
    if (options.hostTail || !report.tailCommand.empty())
      return;
    progress.start("trying a tail on the host");
    if (wouldTailHelp(request, whole))
      report.tailCommand = fixCommandWithTail(options);
  }

  llvm::Error fix(const Bucket &bucket) {
    progress.start("rewriting " + input);
    const Pins pins = pinsFor(*given.configuration, bucket.pins);
    RewriteRequest request = given.rewriteWith(pins);
    request.typical = bucket.typical;
    request.cutsHostTail = options.hostTail.has_value();
    auto outcome = rewriteModel(request);
    if (!outcome)
      return given.inInput(outcome.takeError());
    if (const auto *refusal = std::get_if<Refusal>(&*outcome)) {
      report.refusal = *refusal;
      report.tailCommand.clear();
      if (!refusal->node.empty())
        tryTail(request, nullptr);
      return llvm::Error::success();
    }
    const auto &rewritten = std::get<Rewritten>(*outcome);
    FixedModel &model = report.outputs.emplace_back(bucket.path, rewritten.changes);
    model.forms = rewritten.forms;
    model.wasted = rewritten.wasted;
    for (const auto &[name, size] : bucket.typical)
      model.wastedAt += fmt::format("{}{}={}", model.wastedAt.empty() ? "" : " ", name, size);
    model.tailPath = bucket.tailPath;
    report.skipped = rewritten.skipped;

    std::optional<Analysed> tail;
    if (rewritten.tail) {
      model.tail = static_cast<const TailSummary &>(*rewritten.tail);
      rewritten.tail->file.markAsTail();
      if (llvm::Error error = stage(rewritten.tail->file, bucket.tailPath).moveInto(tail))
        return error;
    } else if (options.hostTail) {
      if (llvm::Error error = removeOldTail(model))
        return error;
    }
    rewritten.file.markAsRewritten();
    llvm::Expected<Analysed> result = stage(rewritten.file, bucket.path);
    if (!result)
      return result.takeError();

    given.verifying.keepsDataFinite = rewritten.needsNumbers;
    if (!options.skipsVerification)
      if (llvm::Error error = test(model, pins, *result, tail ? &*tail : nullptr))
        return error;
    const bool isMeasured = model.verification && model.verification->magnitudes;
    reviewModel(*result->analysis, *given.configuration,
                report.findings.files.emplace_back(bucket.path),
                isMeasured ? &*model.verification->magnitudes : nullptr);
    auto isBlocker = [](const Finding &finding) { return finding.severity != Severity::Note; };
    if (!report.refusal && llvm::any_of(report.findings.files.back().findings, isBlocker))
      tryTail(request, &rewritten);
    return llvm::Error::success();
  }

  llvm::Error test(FixedModel &model, const Pins &pins, const Analysed &result,
                   const Analysed *tail) {
    progress.start(fmt::format("testing {} against the original", model.path));
    llvm::Expected<Analysed> original = Analysed::open(input, pins, Rigour::Exact);
    if (!original)
      return given.inInput(original.takeError());
    if (llvm::Error error = verify(*original, result, given.verifying, *stagings.back(), tail)
                                .moveInto(model.verification))
      return error;
    report.takeFailureOf(*model.verification);
    return llvm::Error::success();
  }

  const Options &options;
  const std::string input;
  FixRequest given;
  Progress progress;
  std::vector<std::unique_ptr<PendingFile>> stagings;
};

} // namespace

llvm::Expected<ExitCode> runFix(Options &options) {
  if (llvm::Error error = requireRewritable(options.paths.front()))
    return makeError("{}: {}", options.paths.front(), llvm::toString(std::move(error)));
  noteMisplacedSettings(options.paths.front(), options);
  FixReport report;
  if (options.decoder.context) {
    if (llvm::Error error = fixDecoder(options).moveInto(report))
      return error;
  } else {
    Fixer fixer(options);
    if (llvm::Error error = fixer.run())
      return error;
    report = std::move(fixer.report);
  }
  // For this command `-o` is the model, and the report always goes to standard output.
  options.output = "-";
  if (options.addsText) {
    llvm::raw_string_ostream text(report.findings.text);
    writeFixText(report, text);
  }
  auto *write = options.format == "json" ? writeFixJson : writeFixText;
  if (llvm::Error error = writeReport(options, [&](llvm::raw_ostream &out) { write(report, out); }))
    return error;
  return report.refusal ? ExitCode::Refused : exitCodeOf(report.findings);
}

} // namespace tidy
