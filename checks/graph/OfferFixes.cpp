#include "checks/graph/OfferFixes.h"

#include "checks/graph/Checks.h"
#include "fixits/graph/Rewrite.h"
#include "fixits/graph/UnchangedNodes.h"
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

bool isTrialAffordable(const ShapeAnalysis &analysis) {
  return analysis.nodes.size() <= maxTriedNodes && !isCostlyToAnalyse(analysis);
}

bool isAboutTypes(const Finding &finding) { return finding.rule == "unsupported-dtype"; }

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

/// Equal for a finding and for what is left of it after a rewrite.
std::string faultOf(const Finding &finding) {
  if (isAboutTypes(finding))
    return fmt::format("{} {} {}", finding.rule, finding.subject.empty() ? finding.op : "",
                       llvm::StringRef(finding.message).rsplit(' ').second);
  return finding.rule + " " + (finding.rule == "unsupported-op" ? finding.op : finding.dimension);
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

/// The pins of the run, and the suggested size for each dimension that they leave free.
RewriteRequest requestFor(const ShapeAnalysis &analysis, const Pins &pins,
                          llvm::ArrayRef<Target> targets, const std::string &path) {
  RewriteRequest request{.path = path, .targets = targets};
  llvm::copy_if(pins.pins, std::back_inserter(request.pins.pins),
                std::mem_fn(&Pins::Pin::isUsedByLast));
  for (const auto &[dimension, suggested] : llvm::zip(analysis.dimensions, analysis.suggestedSizes))
    if (dimension.cause)
      request.pins.pins.push_back({suggested.kind == SuggestedSize::Length ? Pins::Pad : Pins::Dim,
                                   dimension.id, suggested.value});
  return request;
}

std::string commandFor(const RewriteRequest &request, llvm::ArrayRef<std::string> flags) {
  const llvm::StringRef path = request.path;
  std::vector<std::string> words = {
      "tensor-tidy fix", shellWord(path.starts_with("-") ? "./" + path.str() : path.str())};
  for (const Pins::Pin &pin : request.pins.pins)
    words.push_back(pin.spelling());
  llvm::append_range(words, flags);
  if (request.allowsUnsafe)
    words.emplace_back("--unsafe-fixes");
  words.push_back("-o " + shellWord(path.drop_back(llvm::sys::path::extension(path).size()).str() +
                                    ".static.onnx"));
  return llvm::join(words, " ");
}

/// Says what a request does about each finding.
class Titles {
public:
  explicit Titles(const RewriteRequest &request) : isUnsafe(request.allowsUnsafe) {
    for (const Pins::Pin &pin : request.pins.pins)
      pinByName.try_emplace(pin.name, pin);
  }

  std::string of(const Finding &finding) const {
    if (const auto pin = pinByName.find(finding.dimension); pin != pinByName.end())
      return fmt::format(fmt::runtime(pin->second.kind == Pins::Pad ? "pad `{}` to {}, with masks"
                                                                    : "set `{}` to {}"),
                         pin->second.name, pin->second.value);
    if (finding.rule == "unsupported-op")
      return finding.op.empty() ? "convert the opset" : "write it in a form that the target has";
    if (isAboutTypes(finding))
      return isUnsafe ? "narrow it to 32 bits" : "compute it in a type that the target takes";
    if (finding.rule == "constant-overflow")
      return "use a constant that fits and gives the same result";
    return finding.rule == "data-dependent-control-flow" ? "run every path, and select the result"
                                                         : "give the result a fixed size";
  }

private:
  bool isUnsafe;
  llvm::StringMap<Pins::Pin> pinByName;
};

class Trial {
public:
  explicit Trial(RewriteRequest wanted) : request(std::move(wanted)) {
    run();
    // The suggested sizes miss a limit that has no formula.
    if (refusal && refusal->largestSize > 1) {
      for (Pins::Pin &pin : request.pins.pins)
        if (int64_t size = 0; pin.kind == Pins::Pad && llvm::to_integer(pin.value, size))
          pin.value = std::to_string(std::min(size, refusal->largestSize));
      run();
    }
    titles.emplace(request);
  }

  Fix fixFor(const Finding &finding) const {
    if (refusal)
      return Fix::refused(refusal->text());
    if (faultsLeft.contains(faultOf(finding))) {
      for (const std::string &node : finding.nodes)
        if (const auto found = skipped.find(node); found != skipped.end())
          return Fix::refused(found->second);
      return {};
    }
    if (!addedFault.empty())
      return Fix::refused("once it is narrowed, " + addedFault);
    return {request.allowsUnsafe ? Safety::Unsafe : Safety::Safe, titles->of(finding),
            request.allowsUnsafe ? "values that need the wider type change"
                                 : "it is tested against the original"};
  }

  /// Narrowing is no fix if it brings a type that the target lacks too.
  void compareTypesWith(llvm::ArrayRef<Finding> before) {
    llvm::StringSet<> faults;
    for (const Finding &finding : before)
      faults.insert(faultOf(finding));
    for (const Finding &after : left.findings)
      if (addedFault.empty() && isAboutTypes(after) && after.severity != Severity::Note &&
          !faults.contains(faultOf(after)))
        addedFault = after.message;
  }

  RewriteRequest request;
  std::optional<Refusal> refusal;

private:
  void run() {
    refusal.reset();
    auto outcome = rewriteModel(request);
    if (!outcome) {
      refusal = Refusal{"", llvm::toString(outcome.takeError())};
    } else if (auto *rewritten = std::get_if<Rewritten>(&*outcome)) {
      for (const Refusal &each : rewritten->skipped)
        skipped.try_emplace(each.node, each.reason);
      Reporter reporter(request.targets, left);
      checkGraph(*rewritten->analysis, reporter);
      for (const Finding &finding : left.findings)
        faultsLeft.insert(faultOf(finding));
    } else {
      refusal = std::get<Refusal>(*outcome);
    }
  }

  std::optional<Titles> titles;
  /// Why a node was left as it was.
  llvm::StringMap<std::string> skipped;
  /// What the result would still be reported for.
  FileReport left;
  llvm::StringSet<> faultsLeft;
  std::string addedFault;
};

void offerTried(const RewriteRequest &request, llvm::ArrayRef<Finding *> open,
                llvm::ArrayRef<std::string> flags, FileReport &file) {
  const Trial safe(request);
  std::vector<Finding *> typesLeft;
  for (Finding *finding : open) {
    finding->fix = safe.fixFor(*finding);
    if (!finding->fix.isAutomatic() && isAboutTypes(*finding))
      typesLeft.push_back(finding);
  }
  if (safe.refusal)
    return;
  file.fixCommands[Safety::Safe] = commandFor(safe.request, flags);
  if (llvm::none_of(llvm::make_pointee_range(typesLeft), isAboutWideType))
    return;
  RewriteRequest narrowing = safe.request;
  narrowing.allowsUnsafe = true;
  Trial unsafe(std::move(narrowing));
  unsafe.compareTypesWith(file.findings);
  for (Finding *finding : typesLeft)
    if (const Fix fix = unsafe.fixFor(*finding); fix.isAutomatic() || isAboutWideType(*finding))
      finding->fix = fix;
  file.fixCommands[Safety::Unsafe] = commandFor(unsafe.request, flags);
}

void offerUntried(const RewriteRequest &request, llvm::ArrayRef<Finding *> open) {
  const Titles titles(request);
  for (Finding *finding : open)
    // A wide type mostly stays, unless the fix is unsafe.
    if (!isAboutWideType(*finding))
      finding->fix = {.safety = Safety::Safe,
                      .title = titles.of(*finding),
                      .reason = "`check` does not try a rewrite on a model of this size, so `fix` "
                                "may leave this, and then says why",
                      .isTried = false};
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
    const Trial trial(requestFor(analysis, pins, *each->target, path));
    each->fixable = llvm::count_if(each->findings, [&](const Finding *finding) {
      return trial.fixFor(*finding).isAutomatic();
    });
  });
}

} // namespace

void offerFixes(const ShapeAnalysis &analysis, const Pins &pins, llvm::ArrayRef<Target> targets,
                llvm::ArrayRef<std::string> flags, FileReport &file) {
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
  const RewriteRequest request = requestFor(analysis, pins, targets, file.path);
  if (!open.empty() && isTrialAffordable(analysis))
    return offerTried(request, open, flags, file);
  offerUntried(request, open);
  file.fixCommands[Safety::Safe] = commandFor(request, flags);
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
      if (isNew && mayBeFixed(finding) && !isAboutWideType(finding))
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
