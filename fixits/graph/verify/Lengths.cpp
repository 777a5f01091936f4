#include "fixits/graph/verify/Lengths.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

/// In the mixed goals, every other dimension is short.
int64_t lengthFor(Goal goal, const InputDimension &dimension, bool isOdd) {
  const int64_t most = dimension.paddedTo;
  switch (goal) {
  case Goal::Full:
    return most;
  case Goal::AlmostFull:
    return most - 1;
  case Goal::Middle:
    return (most / 2) + 1;
  case Goal::BelowMiddle:
    return most / 2;
  case Goal::AlmostShortest:
    return std::min(rangeOf(dimension.size).low + 1, most);
  case Goal::Shortest:
    return rangeOf(dimension.size).low;
  default:
    return isOdd ? (most / 4) + 1 : most - (most / 8);
  }
}

} // namespace

Lengths chooseLengths(const ShapeAnalysis &analysis, Goal goal, unsigned attempt,
                      const Lengths &sampled, const Lengths &passed) {
  constexpr std::array<int64_t, attemptCount> multiples = {1, 2, 4, 8, 16, 32, 64, 256};
  constexpr std::array<int64_t, attemptCount> freeSizes = {7, 32, 1, 64, 224, 256, 512, 16000};
  Lengths lengths;
  for (const InputDimension &dimension : analysis.dimensions) {
    if (!dimension.cause)
      continue;
    const SymbolId symbol = *dimension.size.symbol();
    const int64_t most = dimension.paddedTo;
    const bool isOdd = lengths.size() % 2 == (goal == Goal::Mixed);
    const int64_t wanted = lengthFor(goal, dimension, isOdd);
    const int64_t multiple = multiples[attempt];
    if (sampled.contains(symbol) && (goal == Goal::Sampled || most == 0))
      lengths[symbol] = std::min(sampled.at(symbol), most > 0 ? most : INT64_MAX);
    else if (most == 0)
      lengths[symbol] = passed.contains(symbol)              ? passed.at(symbol)
                        : dimension.isBatch() && attempt < 2 ? 2 - attempt
                                                             : freeSizes[attempt];
    else if (goal == Goal::Full || (wanted == 0 && attempt == 0 && goal == Goal::Shortest))
      lengths[symbol] = wanted;
    else
      lengths[symbol] = multiple > most ? std::max<int64_t>(wanted, 1)
                                        : std::max(wanted / multiple, int64_t{1}) * multiple;
  }
  for (const InputDimension &dimension : analysis.dimensions)
    for (SymbolId namesake : dimension.namesakes)
      lengths[namesake] =
          sampled.contains(namesake) ? sampled.at(namesake) : lengths.at(*dimension.size.symbol());
  return lengths;
}

std::vector<Lengths> edgesOfFreeSizes(const ShapeAnalysis &analysis, const Lengths &working) {
  // Each variant costs two runs.
  constexpr size_t maxTriedAlone = 8;
  const auto free = llvm::filter_to_vector(analysis.dimensions, [](const InputDimension &each) {
    return each.cause && each.paddedTo == 0;
  });
  std::vector<Lengths> variants;
  auto add = [&](llvm::ArrayRef<InputDimension> dimensions, int64_t first, int64_t namesakes) {
    Lengths variant = working;
    for (const InputDimension &dimension : dimensions) {
      variant[*dimension.size.symbol()] = first;
      for (SymbolId namesake : dimension.namesakes)
        variant[namesake] = namesakes;
    }
    if (variant != working && !llvm::is_contained(variants, variant))
      variants.push_back(std::move(variant));
  };
  for (int64_t size : {0, 1}) {
    add(free, size, size);
    for (const InputDimension &dimension : llvm::ArrayRef(free).take_front(maxTriedAlone))
      add(dimension, size, size);
  }
  for (const InputDimension &dimension : llvm::ArrayRef(free).take_front(maxTriedAlone))
    add(dimension, working.at(*dimension.size.symbol()), 1);
  return variants;
}

std::string textOf(const ShapeAnalysis &analysis, const Lengths &lengths) {
  std::vector<std::string> parts;
  for (const InputDimension &dimension : analysis.dimensions) {
    if (!dimension.cause)
      continue;
    llvm::SmallSetVector<int64_t, 2> sizes;
    sizes.insert(lengths.at(*dimension.size.symbol()));
    for (SymbolId namesake : dimension.namesakes)
      sizes.insert(lengths.at(namesake));
    parts.push_back(fmt::format("{}={}", dimension.id, fmt::join(sizes.getArrayRef(), "/")));
  }
  return parts.empty() ? "the fixed size" : llvm::join(parts, " ");
}

} // namespace tidy
