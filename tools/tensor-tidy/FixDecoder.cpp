#include "tools/tensor-tidy/FixDecoder.h"

#include "driver/Progress.h"
#include "driver/graph/ModelRun.h"
#include "driver/graph/Phases.h"
#include "fixits/graph/verify/Generation.h"
#include "lint/support/Files.h"
#include "tools/tensor-tidy/FixRequest.h"

#include "llvm/Support/Parallel.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

class DecoderFixer {
public:
  DecoderFixer(const Options &options, PhasePlan plan, FixRequest request)
      : options(options), plan(std::move(plan)), request(std::move(request)) {
    report.input = this->request.name;
  }

  llvm::Error run() {
    progress.start("rewriting " + request.input);
    for (auto step : {&DecoderFixer::recognise, &DecoderFixer::stage, &DecoderFixer::test}) {
      if (llvm::Error error = (this->*step)())
        return error;
      if (report.refusal) {
        report.outputs.clear();
        return llvm::Error::success();
      }
    }
    for (auto [graph, path] : llvm::zip(graphs, plan.paths))
      reviewModel(*graph.analysis, *request.configuration,
                  report.findings.files.emplace_back(path));
    if (llvm::Error error =
            PendingFile::beside(realPath(plan.manifestPath)).moveInto(stagings.emplace_back()))
      return error;
    const std::string manifest =
        manifestOf(plan, decoder, {graphs[0].analysis.get(), graphs[1].analysis.get()});
    if (llvm::Error error = stagings.back()->write(manifest).takeError())
      return error;
    report.manifestPath = plan.manifestPath;
    report.decoder = {decoder, plan.layout, plan.weightsPath};
    return PendingFile::commit(stagings);
  }

  FixReport report;

private:
  llvm::Error recognise() {
    auto found = findDecoder(request.input, pinsFor(*request.configuration, options.pins));
    if (!found)
      return request.inInput(found.takeError());
    if (const auto *refusal = std::get_if<Refusal>(&*found))
      report.refusal = *refusal;
    else
      decoder = std::get<Decoder>(std::move(*found));
    if (plan.layout.chunk == 0)
      plan.layout.chunk = usualChunk(decoder, plan.layout.context);
    return llvm::Error::success();
  }

  llvm::Error stage() {
    using Outcome = llvm::Expected<std::variant<Rewritten, Refusal>>;
    std::array<std::optional<Outcome>, 2> outcomes;
    llvm::parallelFor(0, outcomes.size(), [&](size_t kind) {
      RewriteRequest rewrite = request.rewriteWith({});
      rewrite.phase = {&decoder, plan.layout, static_cast<Phase::Kind>(kind)};
      outcomes[kind].emplace(rewriteModel(rewrite));
    });
    for (std::optional<Outcome> &outcome : outcomes) {
      if (!*outcome)
        return request.inInput(outcome->takeError());
      if (const auto *refusal = std::get_if<Refusal>(&**outcome)) {
        report.refusal = *refusal;
        return llvm::Error::success();
      }
    }

    progress.start("writing " + plan.weightsPath);
    if (llvm::Error error =
            PendingFile::beside(realPath(plan.weightsPath)).moveInto(stagings.emplace_back()))
      return error;
    std::vector<std::string> staged;
    if (llvm::Error error = stagings.back()->writeWeights([&](WeightStore &store) -> llvm::Error {
          for (auto [outcome, path] : llvm::zip(outcomes, plan.paths)) {
            const auto &rewritten = std::get<Rewritten>(**outcome);
            report.outputs.push_back({path, rewritten.changes, rewritten.forms});
            for (const Refusal &left : rewritten.skipped)
              if (!llvm::is_contained(report.skipped, left))
                report.skipped.push_back(left);
            rewritten.file.markAsRewritten();
            if (llvm::Error failure =
                    stagings.back()
                        ->writeReader(rewritten.file, llvm::sys::path::filename(path), store)
                        .moveInto(staged.emplace_back()))
              return failure;
            outcome.reset();
          }
          return llvm::Error::success();
        }))
      return error;
    // What is judged is the files, read back as anyone would read them.
    for (auto [graph, path] : llvm::zip(graphs, staged))
      if (llvm::Error error = Analysed::open(path, {}, Rigour::Usual).moveInto(graph))
        return error;
    return llvm::Error::success();
  }

  llvm::Error test() {
    if (options.skipsVerification)
      return llvm::Error::success();
    auto showProgress = [&](int64_t tokens) {
      progress.start(fmt::format("generating beside the original: {} of {} tokens", tokens,
                                 plan.layout.context));
    };
    showProgress(0);
    llvm::Expected<Analysed> original = Analysed::open(request.input, {}, Rigour::Usual);
    if (!original)
      return request.inInput(original.takeError());
    llvm::Expected<Verification> verification =
        verifyByGenerating({decoder, plan.layout, *original, graphs[0], graphs[1],
                            request.verifying.tolerance, showProgress},
                           *stagings.front());
    if (!verification)
      return verification.takeError();
    for (FixedModel &model : report.outputs)
      model.verification = *verification;
    report.takeFailureOf(*verification);
    return llvm::Error::success();
  }

  const Options &options;
  PhasePlan plan;
  const FixRequest request;
  Progress progress;
  Decoder decoder;
  /// By `Phase::Kind`.
  std::array<Analysed, 2> graphs;
  std::vector<std::unique_ptr<PendingFile>> stagings;
};

} // namespace

llvm::Expected<FixReport> fixDecoder(const Options &options) {
  llvm::Expected<PhasePlan> plan = planPhases(options);
  if (!plan)
    return plan.takeError();
  llvm::Expected<FixRequest> request = FixRequest::of(options, plan->paths);
  if (!request)
    return request.takeError();
  if (llvm::Error error = guardOutputs(plan->outputs(), request->input))
    return error;
  DecoderFixer fixer(options, std::move(*plan), std::move(*request));
  if (llvm::Error error = fixer.run())
    return error;
  return std::move(fixer.report);
}

} // namespace tidy
