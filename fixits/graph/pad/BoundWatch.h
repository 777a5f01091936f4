// Has the graph find out whether a `--bound` is too small, wherever the bounded size is computed.
#pragma once

#include "fixits/graph/build/Builder.h"
#include "fixits/graph/pad/Capacities.h"

namespace tidy {

class BoundWatch {
public:
  BoundWatch(Builder &builder, llvm::ArrayRef<SizeLimit> limits)
      : builder(builder), pending(limits) {}

  /// Tests each bounded size that has just become known. `guard` is as in `PadStep`.
  void testNewSizes(Wire guard);
  bool hasPending() const { return !pending.empty(); }
  /// Runs `build`, which fills a subgraph. Returns whether a bound is exceeded in there; missing if
  /// none lies there.
  Wire inside(llvm::function_ref<void()> build);
  /// Takes what a node gives for `inside`: a scalar, or one for each trip.
  void addFromSubgraph(Wire flags) { tests.push_back({std::nullopt, flags.any()}); }
  /// A scalar, or missing. It leaves out the limits whose excess the caller can see otherwise.
  Wire isExceeded(llvm::function_ref<bool(const SizeLimit &)> isShown) const;

private:
  struct Test {
    std::optional<SizeLimit> limit;
    Wire isExceeded;
  };

  Builder &builder;
  std::vector<SizeLimit> pending;
  /// Those of the graph that is being built.
  std::vector<Test> tests;
};

} // namespace tidy
