#include "fixits/graph/verify/Verify.h"

#include "fixits/graph/verify/Compare.h"
#include "fixits/graph/verify/Divergence.h"
#include "fixits/graph/verify/Feeds.h"
#include "fixits/graph/verify/Randomness.h"
#include "fixits/graph/verify/Runtime.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <set>

namespace tidy {
namespace {

/// Further runs in search of a branch's other side, or of an output that is not empty.
constexpr unsigned maxSearches = 24;
/// A fault in a rewrite would look like a tie in most runs.
constexpr size_t maxTies = 2;

/// Rounding differs where sums are taken in another order, and quantisation magnifies that.
double defaultTolerance(const ShapeAnalysis &analysis) {
  double tolerance = 1e-3;
  for (ir::NodeOp node : analysis.nodes) {
    if (node.getOpType().contains("Quantize") && !node.getOpType().starts_with("Dequantize"))
      return 5e-2;
    for (mlir::Value result : node.getOutputs())
      if (const DType dtype = analysis.factOf(result)->dtype;
          dtype == DType::Float16 || dtype == DType::BFloat16)
        tolerance = 2e-2;
  }
  return tolerance;
}

/// ONNX Runtime's messages hold "while running Gather node. Name:'x' Status Message: ...".
Refusal runtimeFailure(llvm::StringRef prefix, llvm::StringRef message,
                       llvm::StringRef suffix = "") {
  const auto [node, rest] = message.split("Name:'").second.split("' Status Message: ");
  std::string text = (rest.empty() ? message : rest).split('\n').first.rtrim(". ").str();
  // Neither the runtime's source files nor our scratch folder mean anything to the user.
  for (llvm::StringRef noise : {"Load model from .* failed: ?", R"([^ ]*\.(cc|h):[0-9]+ )",
                                R"([^ ]+ onnxruntime::[^ (]*\([^)]*\) )"})
    text = llvm::Regex(noise).sub("", text);
  return {node.str(), (prefix + llvm::StringRef(text).take_front(400) + suffix).str()};
}

class Verifier {
public:
  Verifier(const Analysed &original, const Analysed &rewritten, llvm::ArrayRef<Branch> branches,
           const VerifyOptions &options, Feeds feeds)
      : original(original), rewritten(rewritten), branches(branches), feeds(std::move(feeds)),
        hasSample(!options.sample.empty()), sides(branches.size()),
        tolerance(options.tolerance.value_or(defaultTolerance(*original.analysis))) {}

  llvm::Expected<Verification> run(Staging &scratch) {
    for (auto [index, model] : llvm::enumerate(std::array{&original, &rewritten}))
      if (llvm::Error error = runnableCopy(*model, scratch, index).moveInto(paths[index]))
        return error;
    try {
      load();
      runAtSizes();
      search();
      conclude();
    } catch (const Refusal &refusal) {
      result.failure = refusal;
    }
    return result;
  }

private:
  llvm::Expected<std::string> runnableCopy(const Analysed &model, Staging &scratch, size_t index) {
    llvm::Expected<ModelFile> file = ModelFile::open(model.path);
    if (!file)
      return file.takeError();
    const bool isRandom = holdRandomNumbersFixed(file->model());
    if (isRandom && index == 0)
      result.notExercised.emplace_back(
          "random numbers, which were held at one value in both models");
    if (!isRandom && !file->isText())
      return model.path;
    return scratch.writeScratch(*file, index);
  }

  [[noreturn]] void condemn(const Refusal &refusal) {
    result.isFaulty = true;
    throw Refusal(refusal);
  }

  void load() {
    if (const std::string obstacle = feeds.obstacle(); !obstacle.empty())
      throw Refusal{"", obstacle};
    if (feeds.areTooLargeAt(lengthsFor(Goal::Full, 0)))
      throw Refusal{"",
                    "an input of that size has over 2^28 elements, which is too many to test with"};
    std::vector<std::string> probes;
    for (const Branch &branch : branches)
      probes.insert(probes.end(), {branch.condition, branch.guard});
    llvm::erase(probes, "");
    before.emplace(paths[0]);
    after.emplace(paths[1], probes);
    if (llvm::Error error = before->load())
      throw runtimeFailure("ONNX Runtime cannot load the original: ",
                           llvm::toString(std::move(error)));
    if (llvm::Error error = after->load())
      condemn(runtimeFailure("ONNX Runtime cannot load the result: ",
                             llvm::toString(std::move(error))));
  }

  Lengths lengthsFor(Goal goal, unsigned attempt) const {
    return chooseLengths(*original.analysis, goal, attempt, feeds.sampleLengths(), passed);
  }

  std::string describe(const Lengths &lengths) const { return textOf(*original.analysis, lengths); }

  void runAtSizes() {
    std::map<Lengths, bool> tried;
    std::string errorAtFull;
    unsigned seed = 0;
    for (Goal goal : {Goal::Full, Goal::Sampled, Goal::Shortest, Goal::AlmostFull, Goal::Middle,
                      Goal::Mixed, Goal::MixedOtherWay}) {
      bool ran = goal == Goal::Sampled && !hasSample;
      for (unsigned attempt = 0; attempt < attemptCount && !ran; ++attempt) {
        const Lengths lengths = lengthsFor(goal, attempt);
        ran = tried.contains(lengths)
                  ? tried[lengths]
                  : tried[lengths] = tryRecipes(lengths, seed++ % 2 * 5, hasSample);
      }
      if (!ran && goal == Goal::Full)
        errorAtFull = lastError;
    }
    if (working.empty())
      throw runtimeFailure("the original ran on none of the inputs that were tried: ", lastError,
                           hasSample ? "" : "; give real ones with `--sample FILE.npz`");
    if (comparisons == 0)
      search();
    if (comparisons == 0)
      throw Refusal{"", "every input that was tried exceeds a `--bound`; raise it, or give inputs "
                        "within it with `--sample FILE.npz`"};
    if (!errorAtFull.empty())
      throw runtimeFailure("the model cannot take the padded size: ", errorAtFull);
    for (const InputDimension &dimension : original.analysis->dimensions)
      if (dimension.paddedTo > 1)
        requireShorterRun(dimension);
  }

  /// One dimension that has to stay as it is keeps the others from changing together with it.
  void requireShorterRun(const InputDimension &dimension) {
    const SymbolId symbol = *dimension.size.symbol();
    if (llvm::any_of(working, [&](const Lengths &lengths) {
          return lengths.at(symbol) < dimension.paddedTo &&
                 llvm::is_contained(result.runs, describe(lengths));
        }))
      return;
    for (Goal goal : {Goal::AlmostFull, Goal::Middle, Goal::Shortest}) {
      Lengths lengths = working.front();
      lengths[symbol] = lengthsFor(goal, 0).at(symbol);
      if (lengths[symbol] < dimension.paddedTo && tryRecipes(lengths, 0, hasSample) &&
          llvm::is_contained(result.runs, describe(lengths)))
        return;
    }
    throw runtimeFailure(
        fmt::format("the original ran at no `{}` below {}, so the padding is untested; "
                    "if it takes only that size, pin it with `--dim`: ",
                    dimension.id, dimension.paddedTo),
        lastError);
  }

  bool tryRecipes(const Lengths &lengths, unsigned seed, bool usesSample) {
    if (!feeds.isDefinedAt(lengths) || feeds.areTooLargeAt(lengths))
      return false;
    std::string firstError;
    instability.clear();
    for (unsigned step = 0; step < Feeds::recipeCount; ++step) {
      const unsigned next = (recipe + step) % Feeds::recipeCount;
      if (runOnce(lengths, feeds.make(lengths, next, seed, usesSample))) {
        recipe = next;
        passed = lengths;
        working.push_back(lengths);
        return true;
      }
      firstError = step == 0 ? lastError : firstError;
    }
    if (!instability.empty())
      throw Refusal{"", instability};
    lastError = firstError;
    return false;
  }

  bool isThorough() const {
    const bool hasSelections = !original.analysis->causes(Cause::Data).empty();
    return comparisons >= (hasSelections ? 8U : 3U) &&
           llvm::all_of(outputNames(),
                        [&](const std::string &name) { return meaningful.contains(name); }) &&
           llvm::all_of(llvm::seq(branches.size()), [&](size_t index) {
             return branches[index].condition.empty() || (sides[index][0] && sides[index][1]);
           });
  }

  void search() {
    for (unsigned seed = 1; seed <= maxSearches && !isThorough(); ++seed) {
      const Lengths &lengths = working[seed % working.size()];
      // Now and then with the zeros and ones of another recipe.
      const unsigned chosen = seed % 8 == 0 ? seed / 8 : recipe;
      runOnce(lengths, feeds.make(lengths, chosen, seed, /*usesSample=*/false));
    }
  }

  std::vector<std::string> outputNames() const {
    std::vector<std::string> names;
    for (mlir::Value output : original.analysis->graph.getYielded())
      names.push_back(ir::nameOf(output).str());
    return names;
  }

  /// False if the original does not run on these inputs. Throws if the result differs.
  bool runOnce(const Lengths &lengths, const Arrays &inputs) {
    llvm::Expected<Arrays> wanted = before->run(inputs);
    if (!wanted) {
      lastError = llvm::toString(wanted.takeError());
      if (before->hasTimedOut)
        throw Refusal{"", "the original may never end on made-up inputs: " + lastError};
      return false;
    }
    const Arrays padded = feeds.pad(inputs, lengths, *rewritten.analysis);
    llvm::Expected<Arrays> got = after->run(padded);
    if (!got)
      condemn(runtimeFailure(
          fmt::format("the result fails at {}, where the original runs: ", describe(lengths)),
          llvm::toString(got.takeError())));
    if (exceedsBound(*wanted, *got)) {
      ++overBound;
      return true;
    }
    for (const auto &[key, array] : *wanted) {
      // The elements of a sequence come as `name`, NUL, index.
      const std::string name = llvm::StringRef(key).split('\0').first.str();
      Difference difference = got->contains(key)
                                  ? compare(array, got->at(key), tolerance, scales[key])
                                  : Difference{.fault = "is missing"};
      if (difference.fault.empty() && !countFits(key, *wanted, *got))
        difference.fault = "has a count that is not its real size";
      if (!difference.fault.empty()) {
        if (!isUnstable(inputs, key, array, difference.error))
          judgeMismatch(lengths, inputs, padded,
                        fmt::format("the output `{}` {}", name, difference.fault));
        ++unstableRuns;
        return false;
      }
      scales[key] = difference.scale;
      sawElements |= array.count() > 0;
      result.errors[name] = std::max(result.errors[name], difference.error);
      if (difference.isMeaningful)
        meaningful.insert(name);
    }
    for (auto [branch, seen] : llvm::zip(branches, sides))
      if (!branch.condition.empty() && (branch.guard.empty() || got->at(branch.guard).at(0) != 0))
        seen[got->at(branch.condition).at(0) != 0 ? 0 : 1] = true;
    ++comparisons;
    if (!llvm::is_contained(result.runs, describe(lengths)))
      result.runs.push_back(describe(lengths));
    return true;
  }

  /// Whether the original moves about as far from itself when its inputs change in the last digit.
  /// Such a run can show nothing.
  bool isUnstable(Arrays inputs, const std::string &name, const Array &output, double error) {
    for (Array &array : llvm::make_second_range(inputs))
      for (size_t index = 0; array.dtype == DType::Float32 && index < array.count(); ++index)
        array.set(index, array.at(index) * (index % 2 == 0 ? 1 + 0x1p-22 : 1 - 0x1p-22));
    std::optional<Arrays> again = llvm::expectedToOptional(before->run(inputs));
    if (!again || (*again)[name].shape != output.shape || !isReal(output.dtype))
      return false;
    const double drift = compare(output, (*again)[name], 0).error;
    if (error == 0 || !std::isfinite(error) || drift < error / 4)
      return false;
    instability = fmt::format("the output `{}` differs by {:.2g}, but the original differs from "
                              "itself by {:.2g} when its inputs change in the last digit; try "
                              "other inputs with `--sample`, or a larger `--tolerance`",
                              name, error, drift);
    return true;
  }

  /// Throws, unless the two part at a node that magnifies rounding.
  void judgeMismatch(const Lengths &lengths, const Arrays &inputs, const Arrays &padded,
                     const std::string &fault) {
    Refusal refusal{"", fmt::format("the result differs at {}: {}", describe(lengths), fault)};
    const std::optional<Divergence> first =
        findDivergence(*original.analysis, *rewritten.analysis, paths, inputs, padded, tolerance);
    if (first) {
      refusal.node = first->node;
      refusal.reason += fmt::format("; the first tensor that differs is `{}`", first->tensor);
    }
    if (!first || !first->followsRounding || unstableRuns >= maxTies)
      condemn(refusal);
    instability =
        refusal.reason + ", where rounding is magnified; try other inputs with `--sample`";
  }

  void conclude() {
    if (meaningful.empty() && sawElements)
      throw Refusal{"", "the original gave nothing but NaN on the inputs that were tried; give "
                        "real ones with `--sample FILE.npz`"};
    if (overBound > 0)
      result.notExercised.push_back(
          fmt::format("{} that exceeded a `--bound`", counted(overBound, "run")));
    if (unstableRuns > 0)
      result.notExercised.push_back(
          fmt::format("{} in which rounding alone changes the original's answer",
                      counted(unstableRuns, "run")));
    for (const std::string &name : outputNames())
      if (!meaningful.contains(name))
        result.notExercised.push_back(
            fmt::format("the output `{}`, which was empty or NaN in every run", name));
    for (auto [branch, seen] : llvm::zip(branches, sides)) {
      if (branch.condition.empty())
        result.notExercised.push_back(fmt::format(
            "perhaps a side of `{}`, which is inside a subgraph and was not watched", branch.node));
      else if (!seen[0] || !seen[1])
        result.notExercised.push_back(fmt::format("{} of `{}`",
                                                  seen[0]   ? "the else branch"
                                                  : seen[1] ? "the then branch"
                                                            : "both branches",
                                                  branch.node));
    }
  }

  const Analysed &original;
  const Analysed &rewritten;
  llvm::ArrayRef<Branch> branches;
  Feeds feeds;
  bool hasSample;
  /// For each branch: whether it was seen true, and false.
  std::vector<std::array<bool, 2>> sides;
  double tolerance;

  std::array<std::string, 2> paths;
  std::optional<Runtime> before, after;
  unsigned recipe = 0;
  /// The sizes at which the original ran, and the latest of them.
  std::vector<Lengths> working;
  Lengths passed;
  std::string lastError;
  std::set<std::string> meaningful;
  /// The largest value of each output so far.
  std::map<std::string, double> scales;
  bool sawElements = false;
  size_t comparisons = 0;
  size_t overBound = 0;
  size_t unstableRuns = 0;
  std::string instability;
  Verification result;
};

} // namespace

llvm::Expected<Analysed> Analysed::open(const std::string &path, Pins pins) {
  llvm::Expected<ModelFile> file = ModelFile::open(path);
  if (!file)
    return file.takeError();
  Analysed model{path, std::make_unique<ModelFile>(std::move(*file))};
  if (llvm::Error error = ShapeAnalysis::run(*model.file, pins).moveInto(model.analysis))
    return error;
  return model;
}

llvm::Expected<Verification> verify(const Analysed &original, const Analysed &rewritten,
                                    llvm::ArrayRef<Branch> branches, const VerifyOptions &options,
                                    Staging &scratch) {
  llvm::Expected<Feeds> feeds = Feeds::of(*original.analysis, options.sample);
  if (!feeds)
    return makeError("--sample: {}", llvm::toString(feeds.takeError()));
  return Verifier(original, rewritten, branches, options, std::move(*feeds)).run(scratch);
}

} // namespace tidy
