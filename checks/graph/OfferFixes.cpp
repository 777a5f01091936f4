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
constexpr int64_t suggestedSize = 128;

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

bool isWorthATrial(const ShapeAnalysis &analysis) {
  return analysis.nodes.size() <= maxTriedNodes && analysis.defects.empty() &&
         !isCostlyToAnalyse(analysis);
}

bool isAboutTypes(const Finding &finding) { return finding.rule == "unsupported-dtype"; }

bool mayBeFixed(const Finding &finding) {
  // Only the user knows the shape of an input that declares none.
  if (finding.rule == "dynamic-shape")
    return !finding.needsValues;
  if (isAboutTypes(finding))
    return finding.subject == "int64" || finding.subject == "uint64" ||
           finding.subject == "float64";
  if (finding.rule == "unsupported-op")
    return finding.op.empty() ? finding.subject == "opset" : finding.severity != Severity::Note;
  return !llvm::is_contained({"baked-size", "constant-overflow", "exceeds-memory", "slow-dtype",
                              "split-graph", "unsupported-file", "wasted-tiles"},
                             finding.rule);
}

/// Equal for a finding and for what is left of it after a rewrite.
std::string faultOf(const Finding &finding) {
  if (isAboutTypes(finding))
    return finding.rule + " " + llvm::StringRef(finding.message).rsplit(' ').second.str();
  return finding.rule + " " + (finding.rule == "unsupported-op" ? finding.op : finding.dimension);
}

/// A decoder's mask covers its cache and the new tokens, though the graph may only index it.
std::optional<std::string> cacheTotalFor(const ShapeAnalysis &analysis,
                                         const InputDimension &mask) {
  if (mask.isBatch() || !llvm::all_of(llvm::make_first_range(mask.axes), [](llvm::StringRef input) {
        return input.contains_insensitive("mask");
      }))
    return std::nullopt;
  for (mlir::Value output : ir::GraphOp(analysis.graph).getYielded())
    for (Expr size : analysis.factOf(output)->shape.value_or(Shape()))
      if (llvm::ArrayRef<SymbolId> parts = size.symbols();
          parts.size() == 2 && analysis.symbols.isExpressible(size) &&
          !llvm::is_contained(parts, mask.size.symbol()) &&
          size == analysis.symbols.exprOf(parts[0]) + analysis.symbols.exprOf(parts[1]))
        return analysis.symbols.exprOf(parts[0]).str() + "+" +
               analysis.symbols.exprOf(parts[1]).str();
  return std::nullopt;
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

class Trial {
public:
  Trial(const ShapeAnalysis &analysis, const Pins &pins, llvm::ArrayRef<Target> targets,
        const std::string &path, bool isUnsafe)
      : request{path, {}, {}, targets, isUnsafe} {
    llvm::copy_if(pins.pins, std::back_inserter(request.pins.pins),
                  std::mem_fn(&Pins::Pin::isUsedByLast));
    for (const InputDimension &dimension : analysis.dimensions)
      if (dimension.cause)
        request.pins.pins.push_back(pinFor(analysis, dimension));
    refusal = findUnrunnable(analysis);
    if (!refusal)
      run();
    if (refusal && refusal->largestSize > 1) {
      for (Pins::Pin &pin : request.pins.pins)
        pin.value = pin.kind == Pins::Pad ? std::to_string(refusal->largestSize) : pin.value;
      run();
    }
    for (const Pins::Pin &pin : request.pins.pins)
      pinByName.try_emplace(pin.name, &pin);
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
    return {request.allowsUnsafe ? Safety::Unsafe : Safety::Safe, titleFor(finding),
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

  std::string command(llvm::ArrayRef<std::string> flags) const {
    const llvm::StringRef path = request.path;
    std::vector<std::string> words = {
        "tensor-tidy fix", shellWord(path.starts_with("-") ? "./" + path.str() : path.str())};
    for (const Pins::Pin &pin : request.pins.pins)
      words.push_back(pin.spelling());
    llvm::append_range(words, flags);
    if (request.allowsUnsafe)
      words.emplace_back("--unsafe-fixes");
    words.push_back(
        "-o " +
        shellWord(path.drop_back(llvm::sys::path::extension(path).size()).str() + ".static.onnx"));
    return llvm::join(words, " ");
  }

private:
  static Pins::Pin pinFor(const ShapeAnalysis &analysis, const InputDimension &dimension) {
    if (auto tie = analysis.ties.find(*dimension.size.symbol()); tie != analysis.ties.end()) {
      std::string text = tie->second.size.str();
      llvm::erase(text, ' ');
      return {Pins::Dim, dimension.id, text};
    }
    if (const std::optional<std::string> total = cacheTotalFor(analysis, dimension))
      return {Pins::Dim, dimension.id, *total};
    // A model with no batch axis has its length first.
    const bool isLength =
        llvm::any_of(std::array{"seq", "len", "time", "frame", "token"}, [&](llvm::StringRef word) {
          return llvm::StringRef(dimension.id).contains_insensitive(word);
        });
    return dimension.isBatch() && !isLength
               ? Pins::Pin{Pins::Dim, dimension.id, "1"}
               : Pins::Pin{Pins::Pad, dimension.id, std::to_string(suggestedSize)};
  }

  std::string titleFor(const Finding &finding) const {
    if (const Pins::Pin *pin = pinByName.lookup(finding.dimension))
      return fmt::format(
          fmt::runtime(pin->kind == Pins::Pad ? "pad `{}` to {}, with masks" : "set `{}` to {}"),
          pin->name, pin->value);
    if (finding.rule == "unsupported-op")
      return finding.op.empty() ? "convert the opset" : "write it in a form that the target has";
    if (isAboutTypes(finding))
      return "narrow it to 32 bits";
    return finding.rule == "data-dependent-control-flow" ? "run every path, and select the result"
                                                         : "give the result a fixed size";
  }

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

  RewriteRequest request;
  std::optional<Refusal> refusal;
  llvm::StringMap<const Pins::Pin *> pinByName;
  /// Why a node was left as it was.
  llvm::StringMap<std::string> skipped;
  /// What the result would still be reported for.
  FileReport left;
  llvm::StringSet<> faultsLeft;
  std::string addedFault;
};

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
  if (open.empty() || !isWorthATrial(analysis)) {
    for (Candidates *each : open)
      each->fixable.reset();
    return;
  }
  const UnchangedNodes unchanged(analysis);
  llvm::erase_if(open, [&](const Candidates *each) { return each->areSureToStay(unchanged); });
  llvm::parallelForEach(open, [&](Candidates *each) {
    const Trial trial(analysis, pins, *each->target, path, /*isUnsafe=*/false);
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
  if (stacks.size() > maxTriedStacks || llvm::none_of(file.findings, mayBeFixed) ||
      !isWorthATrial(analysis))
    return;
  std::array<std::optional<Trial>, 2> trials;
  for (Finding &finding : llvm::make_filter_range(file.findings, mayBeFixed)) {
    const bool isUnsafe = isAboutTypes(finding);
    std::optional<Trial> &trial = trials[isUnsafe];
    if (!trial) {
      trial.emplace(analysis, pins, targets, file.path, isUnsafe);
      if (isUnsafe)
        trial->compareTypesWith(file.findings);
      file.fixCommands[isUnsafe ? Safety::Unsafe : Safety::Safe] = trial->command(flags);
    }
    finding.fix = trial->fixFor(finding);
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
      if (isNew && mayBeFixed(finding) && !isAboutTypes(finding))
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
