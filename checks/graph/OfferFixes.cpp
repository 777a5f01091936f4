#include "checks/graph/OfferFixes.h"

#include "checks/graph/FixTrial.h"
#include "fixits/graph/UnchangedNodes.h"
#include "fixits/graph/decoder/Caches.h"
#include "fixits/graph/tail/Planner.h"
#include "passes/graph/WorkLimit.h"
#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

/// The trial takes several times as long as the check.
constexpr size_t maxTriedNodes = 5000;
/// More is a survey. One rewrite for them all would have to obey limits that exclude each other.
constexpr size_t maxTriedStacks = 8;
/// In nodes. `fix` may take longer than a check.
constexpr size_t maxWorkAfterFix = 100'000;
constexpr llvm::StringRef untried =
    "it would take `check` too long to try, so `fix` may leave this, and then says why";

/// Each analysis of the trial would fold the constants and build the formulas again.
bool isCostlyToAnalyse(const ShapeAnalysis &analysis) {
  constexpr size_t maxFollowed = 300'000;
  size_t followed = 0;
  for (ir::NodeOp node : analysis.nodes)
    for (mlir::Value result : node.getOutputs())
      if (const auto &values = analysis.factOf(result)->values)
        for (const Scalar &element : *values)
          followed += element.number() ? 1 : element.size() * element.size();
  return followed > maxFollowed;
}

/// A small model may still grow to thousands of nodes, as a recurrent layer does when unrolled.
size_t workForTrial(const ShapeAnalysis &analysis) { return (16 * analysis.nodes.size()) + 2500; }

bool isTrialAffordable(const ShapeAnalysis &analysis) {
  return analysis.nodes.size() <= maxTriedNodes && !isCostlyToAnalyse(analysis);
}

/// Whether `--unsafe-fixes` has a narrower type for it.
bool isAboutWideType(const Finding &finding) {
  return isAboutTypes(finding) &&
         llvm::is_contained({"int64", "uint64", "float64"}, finding.subject);
}

bool mayBeFixed(const Finding &finding) {
  // Only the user knows the shape of an input that declares none.
  if (finding.rule == "dynamic-shape")
    return !finding.needsValues;
  if (isAboutTypes(finding))
    return isAboutWideType(finding) || finding.severity != Severity::Note;
  if (finding.rule == "unsupported-op")
    return finding.op.empty() ? finding.subject == "opset" : finding.severity != Severity::Note;
  return !llvm::is_contained({"baked-size", "exceeds-memory", "slow-dtype", "split-graph",
                              "unsupported-file", "wasted-tiles"},
                             finding.rule);
}

/// `fix` writes nothing that it cannot run.
std::optional<Refusal> findUnrunnable(const ShapeAnalysis &analysis) {
  for (ir::NodeOp node : analysis.nodes)
    if (!llvm::is_contained({"", "ai.onnx.ml", "com.microsoft", "com.microsoft.nchwc"},
                            node.getCanonicalDomain()) ||
        !Registry::get().find(node.getQualifiedType()))
      return refusalAt(node, "is not in ONNX Runtime, so no rewrite could be tested");
  return std::nullopt;
}

/// The pins of the run, and the suggested size for each dimension that they leave free. With a
/// `decoder`, only for those of the inputs that its caller passes unchanged.
RewriteRequest requestFor(const ShapeAnalysis &analysis, const Pins &pins,
                          llvm::ArrayRef<Target> targets, const std::string &path,
                          const Decoder *decoder = nullptr) {
  auto needsSize = [&](const InputDimension &dimension) {
    return !decoder ||
           (!dimension.isBatch() && llvm::any_of(dimension.axes, [&](const auto &place) {
             return decoder->findInput(place.first)->role == DecoderInput::Given;
           }));
  };
  RewriteRequest request{.path = path, .targets = targets};
  llvm::copy_if(pins.pins, std::back_inserter(request.pins.pins),
                std::mem_fn(&Pins::Pin::isUsedByLast));
  for (const auto &[dimension, suggested] : llvm::zip(analysis.dimensions, analysis.suggestedSizes))
    if (dimension.cause && needsSize(dimension))
      request.pins.pins.push_back({suggested.kind == SuggestedSize::Length ? Pins::Pad : Pins::Dim,
                                   dimension.id, suggested.value});
  return request;
}

std::string commandFor(const RewriteRequest &request, llvm::ArrayRef<std::string> flags,
                       llvm::StringRef path) {
  std::vector<std::string> words = {
      "tensor-tidy fix", shellWord(path.starts_with("-") ? "./" + path.str() : path.str())};
  for (const Pins::Pin &pin : request.pins.pins)
    words.push_back(pin.spelling());
  if (request.phase)
    words.push_back(fmt::format("--context {}", request.phase->layout.context));
  llvm::append_range(words, flags);
  if (request.allowsUnsafe)
    words.emplace_back("--unsafe-fixes");
  const std::string stem = path.drop_back(llvm::sys::path::extension(path).size()).str();
  if (request.cutsHostTail)
    words.push_back("--host-tail " + shellWord(stem + ".tail.onnx"));
  words.push_back("-o " + shellWord(stem + (request.phase ? "-{phase}.onnx" : ".static.onnx")));
  return llvm::join(words, " ");
}

bool isHeavyWork(ir::NodeOp node) {
  const OperatorRule *rule = Registry::get().find(node.getQualifiedType());
  return rule && rule->work.kind == CostModel::Matrix;
}

/// The tail that these nodes would need, if the model has heavy work and something stays.
std::optional<TailSummary> planTail(const ShapeAnalysis &analysis, llvm::ArrayRef<Target> targets,
                                    llvm::ArrayRef<Stranded> nodes) {
  if (nodes.empty() || llvm::none_of(analysis.nodes, isHeavyWork))
    return std::nullopt;
  TailPlanner planner(analysis, targets, /*keepsShapes=*/false);
  return planner.send(nodes) ? std::optional(planner.summary()) : std::nullopt;
}

/// With heavy work, a tail is worth offering only if the chip keeps most of the operations.
bool isTooHeavy(const TailSummary &tail) {
  return !tail.heavyNodes.empty() && tail.isShareExact && tail.share >= 0.5;
}

bool hasWorthwhileTail(const FixTrial &trial) {
  if (!trial.result || !trial.result->tail)
    return false;
  const TailSummary &tail = *trial.result->tail;
  return (tail.heavyNodes.empty() || tail.isShareExact) && !isTooHeavy(tail) &&
         llvm::any_of(trial.result->analysis->nodes, isHeavyWork);
}

/// Whether a NonMaxSuppression is at fault, and so late in the model that a tail is cheap.
bool endsInSuppression(const ShapeAnalysis &analysis, llvm::ArrayRef<Target> targets,
                       llvm::ArrayRef<const Finding *> open) {
  if (llvm::none_of(open, [](const Finding *finding) {
        return finding->op == "NonMaxSuppression" && finding->severity != Severity::Note;
      }))
    return false;
  const std::optional<TailSummary> tail =
      planTail(analysis, targets, findSuppressions(analysis, targets, /*keepsShapes=*/false));
  return tail && tail->heavyNodes.empty();
}

size_t countBlockersFixed(const FixTrial &trial, llvm::ArrayRef<const Finding *> open) {
  return llvm::count_if(open, [&](const Finding *finding) {
    return finding->severity != Severity::Note && trial.fixFor(*finding).isAutomatic();
  });
}

/// With a tail for the host where that is worthwhile, and takes along what no rewrite removes.
FixTrial trySafely(const ShapeAnalysis &analysis, const RewriteRequest &request,
                   llvm::ArrayRef<const Finding *> open) {
  RewriteRequest cutting = request;
  cutting.cutsHostTail = true;
  std::optional<FixTrial> cut;
  // A static form of it is slow to run and to try, so there the tail comes first.
  if (endsInSuppression(analysis, request.targets, open)) {
    cut.emplace(cutting);
    if (cut->result && cut->result->tail && cut->result->tail->heavyNodes.empty())
      return std::move(*cut);
  }
  FixTrial whole(request);
  const size_t fixed = countBlockersFixed(whole, open);
  if (std::cmp_equal(fixed, llvm::count_if(open, [](const Finding *finding) {
                       return finding->severity != Severity::Note;
                     })))
    return whole;
  if (!cut) {
    const std::vector<Stranded> left =
        whole.result ? findStranded(*whole.result->analysis, request.targets, whole.result->skipped)
                     : std::vector<Stranded>{{whole.refusal->node, "", whole.refusal->reason}};
    const std::optional<TailSummary> tail = planTail(analysis, request.targets, left);
    if (!tail || isTooHeavy(*tail))
      return whole;
    cut.emplace(cutting);
  }
  return hasWorthwhileTail(*cut) && countBlockersFixed(*cut, open) > fixed ? std::move(*cut)
                                                                           : std::move(whole);
}

void offerTried(FixTrial trial, llvm::ArrayRef<Finding *> open, llvm::ArrayRef<std::string> flags,
                FileReport &file) {
  std::vector<Finding *> typesLeft;
  for (Finding *finding : open) {
    finding->fix = trial.fixFor(*finding);
    if (!finding->fix.isAutomatic() && isAboutTypes(*finding))
      typesLeft.push_back(finding);
  }
  if (trial.refusal)
    return;
  file.fixCommands[Safety::Safe] = commandFor(trial.request, flags, file.path);
  if (llvm::none_of(llvm::make_pointee_range(typesLeft), isAboutWideType))
    return;
  try {
    trial.allowUnsafe(file.findings);
    for (Finding *finding : typesLeft)
      if (const Fix fix = trial.fixFor(*finding); fix.isAutomatic() || isAboutWideType(*finding))
        finding->fix = fix;
  } catch (const WorkLimit::Exceeded &) {
    const FixTitles titles(trial.request);
    for (Finding *finding : typesLeft)
      if (isAboutWideType(*finding))
        finding->fix = {.safety = Safety::Unsafe,
                        .title = titles.of(*finding),
                        .reason = "values that need the wider type change; " + untried.str(),
                        .isTried = false};
  }
  file.fixCommands[Safety::Unsafe] = commandFor(trial.request, flags, file.path);
}

void offerUntried(const RewriteRequest &request, llvm::ArrayRef<Finding *> open) {
  const FixTitles titles(request);
  for (Finding *finding : open)
    // A wide type mostly stays, unless the fix is unsafe.
    if (!isAboutWideType(*finding))
      finding->fix = {.safety = Safety::Safe,
                      .title = titles.of(*finding),
                      .reason = untried.str(),
                      .isTried = false};
}

/// Offers `--context`, unless the model is no decoder or that would be refused.
bool offerPhases(const ShapeAnalysis &analysis, const Pins &pins, llvm::ArrayRef<Target> targets,
                 llvm::ArrayRef<Finding *> open, llvm::ArrayRef<std::string> flags,
                 const std::string &path, FileReport &file) {
  constexpr int64_t usualContext = 1024;
  std::optional<Decoder> decoder;
  auto recognise = [&](const Pins &given) {
    auto found = llvm::expectedToOptional(findDecoder(path, given));
    const Decoder *known = found ? std::get_if<Decoder>(&*found) : nullptr;
    decoder = known ? std::optional(*known) : std::nullopt;
    return known != nullptr;
  };
  Pins used;
  llvm::copy_if(pins.pins, std::back_inserter(used.pins), std::mem_fn(&Pins::Pin::isUsedByLast));
  if (!mayHaveCache(analysis) || !recognise(used))
    return false;
  RewriteRequest request = requestFor(analysis, pins, targets, path, &*decoder);
  if (request.pins.pins.size() > used.pins.size() && !recognise(request.pins))
    return false;
  // The sizes of the settings that `--context` decides would be a wrong call on its command line.
  llvm::erase_if(request.pins.pins, std::mem_fn(&Pins::Pin::isDefault));
  const int64_t context = longestContext(path, *decoder, usualContext);
  if (context < 2)
    return false;
  request.phase = {&*decoder, {context, usualChunk(*decoder, context)}, Phase::Prefill};
  if (isTrialAffordable(analysis)) {
    try {
      const WorkLimit limit(2 * workForTrial(analysis));
      FixTrial trial(request);
      if (trial.refusal)
        return false;
      offerTried(std::move(trial), open, flags, file);
      return true;
    } catch (const WorkLimit::Exceeded &) { // NOLINT(bugprone-empty-catch): it goes on untried.
    }
  }
  offerUntried(request, open);
  file.fixCommands[Safety::Safe] = commandFor(request, flags, file.path);
  return true;
}

/// The findings on one stack that a safe rewrite might remove.
struct Candidates {
  const Target *target = nullptr;
  std::vector<const Finding *> findings;
  std::optional<size_t> fixable = 0;

  bool areSureToStay(const UnchangedNodes &unchanged) const {
    return llvm::all_of(findings, [&](const Finding *finding) {
      if (finding->subject == "opset")
        return unchanged.keepsOpset(*target);
      return finding->rule == "unsupported-op" &&
             llvm::any_of(finding->nodes, [&](const std::string &node) {
               return unchanged.holds(node, finding->op, *target);
             });
    });
  }
};

void countFixable(const ShapeAnalysis &analysis, const Pins &pins, const std::string &path,
                  std::vector<Candidates *> open) {
  if (analysis.isAten)
    return;
  if (open.empty() || !analysis.defects.empty() || !isTrialAffordable(analysis)) {
    for (Candidates *each : open)
      each->fixable.reset();
    return;
  }
  if (findUnrunnable(analysis))
    return;
  const UnchangedNodes unchanged(analysis);
  llvm::erase_if(open, [&](const Candidates *each) { return each->areSureToStay(unchanged); });
  llvm::parallelForEach(open, [&](Candidates *each) {
    try {
      const WorkLimit limit(workForTrial(analysis));
      const FixTrial trial =
          trySafely(analysis, requestFor(analysis, pins, *each->target, path), each->findings);
      each->fixable = llvm::count_if(each->findings, [&](const Finding *finding) {
        return trial.fixFor(*finding).isAutomatic();
      });
    } catch (const WorkLimit::Exceeded &) {
      each->fixable.reset();
    }
  });
}

} // namespace

void offerFixes(const ShapeAnalysis &analysis, const Pins &pins, llvm::ArrayRef<Target> targets,
                llvm::ArrayRef<std::string> flags, const std::string &path, FileReport &file) {
  // Every rewrite is written in ONNX's operators.
  if (analysis.isAten)
    return;
  llvm::SmallPtrSet<const Stack *, maxTriedStacks> stacks;
  for (const Target &target : targets)
    stacks.insert(target.stack.get());
  std::vector<Finding *> open;
  for (Finding &finding : llvm::make_filter_range(file.findings, mayBeFixed))
    open.push_back(&finding);
  if (stacks.size() > maxTriedStacks || !analysis.defects.empty() ||
      (open.empty() && file.pins.empty()))
    return;
  if (const std::optional<Refusal> refusal = findUnrunnable(analysis)) {
    for (Finding *finding : open)
      finding->fix = Fix::refused(refusal->text());
    return;
  }
  if (!open.empty() && offerPhases(analysis, pins, targets, open, flags, path, file))
    return;
  RewriteRequest request = requestFor(analysis, pins, targets, path);
  if (!open.empty() && isTrialAffordable(analysis)) {
    try {
      const WorkLimit limit(workForTrial(analysis));
      return offerTried(trySafely(analysis, request, open), open, flags, file);
    } catch (const WorkLimit::Exceeded &) { // NOLINT(bugprone-empty-catch): it goes on untried.
    }
  }
  request.cutsHostTail = endsInSuppression(analysis, targets, open);
  offerUntried(request, open);
  file.fixCommands[Safety::Safe] = commandFor(request, flags, file.path);
}

bool wouldTailHelp(RewriteRequest request, const Rewritten *whole) {
  auto findLeft = [&](const Rewritten &result) {
    return findStranded(*result.analysis, request.targets, result.skipped);
  };
  std::vector<Stranded> left;
  if (whole) {
    left = findLeft(*whole);
    const std::optional<TailSummary> tail = planTail(*whole->analysis, request.targets, left);
    if (!tail || isTooHeavy(*tail))
      return false;
  }
  request.cutsHostTail = true;
  try {
    const WorkLimit limit(maxWorkAfterFix);
    const FixTrial cut(request);
    // The trial may have gone on to smaller sizes than were asked for.
    return hasWorthwhileTail(cut) &&
           llvm::equal(cut.request.pins.pins, request.pins.pins,
                       [](const Pins::Pin &a, const Pins::Pin &b) { return a.value == b.value; }) &&
           (!whole || findLeft(*cut.result).size() < left.size());
  } catch (const WorkLimit::Exceeded &) {
    return false;
  }
}

std::vector<Blockers> countBlockers(const ShapeAnalysis &analysis, const Pins &pins,
                                    llvm::ArrayRef<Target> targets, const FileReport &file) {
  std::vector<Blockers> blockers;
  llvm::MapVector<const Stack *, Candidates> byStack;
  for (const auto &[target, verdict] : llvm::zip(targets, file.verdicts)) {
    Blockers &counted = blockers.emplace_back(verdict.second);
    const auto [entry, isNew] = byStack.insert({target.stack.get(), {&target}});
    for (const Finding &finding : file.findings) {
      if (finding.severity == Severity::Note ||
          !llvm::is_contained(llvm::map_range(finding.impacts, std::mem_fn(&Impact::target)),
                              target.name))
        continue;
      ++counted.count;
      if (isNew && mayBeFixed(finding))
        entry->second.findings.push_back(&finding);
    }
  }
  std::vector<Candidates *> open;
  for (Candidates &candidates : llvm::make_second_range(byStack))
    if (!candidates.findings.empty())
      open.push_back(&candidates);
  countFixable(analysis, pins, file.path, open);
  for (auto [counted, target] : llvm::zip(blockers, targets))
    counted.fixable = byStack[target.stack.get()].fixable;
  return blockers;
}

} // namespace tidy
