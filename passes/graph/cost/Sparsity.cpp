#include "passes/graph/cost/Sparsity.h"

#include <cmath>
#include <numbers>

namespace tidy {
namespace {

/// Each run costs a read. Pruning clears whole rows, so many short runs beat a few long ones.
constexpr double sampledRuns = 512;
constexpr double runElements = 128;

} // namespace

Sparsity sampleSparsity(const ImportedModel &file, const ModelWorkload &workload) {
  double total = 0;
  for (const auto &[tensor, elements] : workload.parameterTensors)
    total += elements;
  if (total == 0)
    return {.whyUnknown = "the model stores no parameters"};

  // The parameters, laid end to end, are cut into equal stretches, with one run in each. Its place
  // moves by the golden ratio, so that it keeps step with no pattern in the weights.
  const double stretch = std::max(std::floor(total / sampledRuns), runElements);
  auto startOf = [&](double run) {
    return run * stretch +
           std::floor(std::fmod(run * std::numbers::phi, 1.0) * (stretch - runElements));
  };
  size_t zeros = 0;
  size_t sampled = 0;
  double offset = 0;
  for (const auto &[tensor, elements] : workload.parameterTensors) {
    std::vector<std::pair<size_t, size_t>> runs;
    for (auto run = static_cast<size_t>(offset / stretch); startOf(run) < offset + elements;
         ++run) {
      const double first = std::max(startOf(run) - offset, 0.0);
      const double end = std::min(startOf(run) + runElements - offset, elements);
      if (first < end)
        sampled += runs.emplace_back(first, end - first).second;
    }
    offset += elements;
    llvm::Expected<size_t> found = runs.empty() ? 0 : file.countZeros(tensor, runs);
    if (!found)
      return {.whyUnknown = llvm::toString(found.takeError())};
    zeros += *found;
  }
  if (sampled == 0)
    return {.whyUnknown = "the weights are too large to sample"};
  return {static_cast<double>(zeros) / sampled, sampled};
}

} // namespace tidy
