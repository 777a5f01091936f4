#include "fixits/graph/verify/Comparison.h"

#include "fixits/graph/verify/Compare.h"
#include "fixits/graph/verify/Divergence.h"
#include "fixits/graph/verify/Hardships.h"

#include "llvm/Support/Regex.h"

namespace tidy {
namespace {

double largestGap(const Array &a, const Array &b, llvm::ArrayRef<size_t> elements) {
  double largest = 0;
  for (size_t index : elements) {
    const double gap = std::abs(a.at(index) - b.at(index));
    largest = std::max<double>(largest, std::isnan(gap) ? INFINITY : gap);
  }
  return largest;
}

bool doNamesakesDiffer(const ShapeAnalysis &analysis, const Lengths &lengths) {
  return llvm::any_of(analysis.dimensions, [&](const InputDimension &dimension) {
    return llvm::any_of(dimension.namesakes, [&](SymbolId namesake) {
      return lengths.at(namesake) != lengths.at(*dimension.size.symbol());
    });
  });
}

} // namespace

/// ONNX Runtime's messages hold "while running Gather node. Name:'x' Status Message: ...".
Refusal runtimeFailure(llvm::StringRef prefix, llvm::StringRef message, llvm::StringRef suffix) {
  const auto [node, rest] = message.split("Name:'").second.split("' Status Message: ");
  std::string text = (rest.empty() ? message : rest).split('\n').first.rtrim(". ").str();
  // Neither the runtime's source files nor our scratch folder mean anything to the user.
  for (llvm::StringRef noise : {"Load model from .* failed: ?", R"([^ ]*\.(cc|h):[0-9]+ )",
                                R"((^|[^ ]+ )onnxruntime::[^ (]*\([^)]*\) )"})
    text = llvm::Regex(noise).sub("", text);
  return {node.str(), (prefix + llvm::StringRef(text).take_front(400) + suffix).str()};
}

/// The real size of an axis is its count, its formula in the lengths, or else its whole size.
std::string Comparison::sizeFault(const std::string &output, const Lengths &lengths,
                                  const Arrays &wanted, const Arrays &got) const {
  const auto yielded = ir::GraphOp(original.graph).getYielded();
  const auto value =
      llvm::find_if(yielded, [&](mlir::Value each) { return ir::nameOf(each) == output; });
  const Fact *fact = value == yielded.end() ? nullptr : original.factOf(*value);
  const Array &truth = wanted.at(output);
  std::vector<int64_t> real = got.at(output).shape;
  auto mayFollowData = [&](size_t axis) {
    return !fact || !fact->shape || axis >= fact->shape->size() ||
           !original.symbols.isExpressible((*fact->shape)[axis]);
  };
  if (!countFits(output, wanted, got, mayFollowData))
    return "has a count that is not its real size";
  // Elements of less than a byte come as a vector of bytes.
  if (!fact || !fact->shape || fact->shape->size() != real.size())
    return "";

  auto isPadded = [&](const InputDimension &dimension, Expr size) {
    return dimension.paddedTo > 0 && llvm::is_contained(size.symbols(), *dimension.size.symbol());
  };
  const bool hasCount = got.contains(output + "_count") && !wanted.contains(output + "_count");
  for (auto [axis, size] : llvm::enumerate(*fact->shape)) {
    if (!original.symbols.isExpressible(size)) {
      if (hasCount && real.size() != truth.shape.size())
        return "";
      real[axis] = hasCount ? truth.shape[axis] : real[axis];
    } else if (llvm::any_of(original.dimensions,
                            [&](const InputDimension &each) { return isPadded(each, size); })) {
      real[axis] = evaluate(size, [&](SymbolId symbol) { return lengths.at(symbol); }).value_or(0);
    }
  }
  // A loop that never ran gives an empty tensor of any shape.
  if (real == truth.shape || (truth.count() == 0 && llvm::is_contained(real, 0)))
    return "";
  return fmt::format("has the real shape {}, where the original has {}", real, truth.shape);
}

/// How far the original moves at some elements when its inputs change in the last digit.
std::optional<double> Comparison::driftAt(Arrays inputs, const std::string &name,
                                          const Array &output, llvm::ArrayRef<size_t> elements) {
  double drift = 0;
  for (size_t period : {2, 3}) {
    // A mask's numbers are exact, and the last digit of its lowest float would outweigh all data.
    for (auto &[input, array] : inputs)
      if (array.dtype == DType::Float32 && !isNamedAsMask(input))
        for (size_t index = 0; index < array.count(); ++index)
          array.set(index, array.at(index) * (index % period == 0 ? 1 + 0x1p-22 : 1 - 0x1p-22));
    std::optional<Arrays> again = llvm::expectedToOptional(before.run(inputs));
    if (!again || (*again)[name].shape != output.shape)
      return std::nullopt;
    drift = std::max(drift, largestGap(output, (*again)[name], elements));
  }
  return drift;
}

Outcome Comparison::run(const Lengths &lengths, const Arrays &inputs, const std::string &occasion) {
  llvm::Expected<Arrays> wanted = before.run(inputs);
  if (!wanted)
    return {before.hasTimedOut ? Outcome::OriginalTimesOut : Outcome::OriginalFails,
            {"", llvm::toString(wanted.takeError())}};
  const Arrays padded = feeds.pad(inputs, lengths, rewritten, turn++);
  llvm::Expected<Arrays> got =
      after.run(padded, [&](const Arrays &outputs) { return exceedsBound(*wanted, outputs); });
  if (!got) {
    const std::string error = llvm::toString(got.takeError());
    if (llvm::StringRef(error).contains("attempting to re-use buffer") &&
        doNamesakesDiffer(original, lengths))
      return {Outcome::NamesakesDiffer};
    return {Outcome::Faulty,
            runtimeFailure(
                fmt::format("the result fails at {}, where the original runs: ", occasion), error)};
  }
  if (exceedsBound(*wanted, *got))
    return {Outcome::OverBound};

  Outcome outcome;
  for (const auto &[key, array] : *wanted) {
    // The elements of a sequence come as `name`, NUL, index.
    const std::string name = llvm::StringRef(key).split('\0').first.str();
    Difference difference = got->contains(key) ? compare(array, got->at(key), tolerance)
                                               : Difference{.fault = "is missing"};
    if (difference.fault.empty())
      difference.fault = sizeFault(key, lengths, *wanted, *got);
    if (difference.fault.empty()) {
      outcome.errors[name] = std::max(outcome.errors[name], difference.error);
      outcome.hasElements |= array.count() > 0;
      if (difference.isMeaningful)
        outcome.meaningful.insert(name);
      continue;
    }

    if (isReal(array.dtype) && !difference.faultyElements.empty()) {
      const double error =
          largestGap(array, got->at(key).leading(array.shape), difference.faultyElements);
      if (const std::optional<double> drift =
              driftAt(inputs, key, array, difference.faultyElements);
          drift && std::isfinite(error) && *drift >= error / 4)
        return {Outcome::Unstable,
                {"", fmt::format("the output `{}` differs by {:.2g}, but the original differs from "
                                 "itself by {:.2g} when its inputs change in the last digit; try "
                                 "other inputs with `--sample`, or a larger `--tolerance`",
                                 name, error, *drift)}};
    }
    Refusal refusal{"", fmt::format("the result differs at {}: the output `{}` {}", occasion, name,
                                    difference.fault)};
    const std::optional<Divergence> first =
        findDivergence({&original, originalPath}, after.models, inputs, padded, tolerance);
    if (!first)
      return {Outcome::Faulty, refusal};
    refusal.node = first->node;
    refusal.reason += fmt::format("; the first tensor that differs is `{}`", first->tensor);
    return {first->followsRounding                       ? Outcome::Tie
            : first->isOpenOnNaN && hasNonFinite(inputs) ? Outcome::OpenOnNaN
                                                         : Outcome::Faulty,
            refusal};
  }
  return outcome;
}

} // namespace tidy
