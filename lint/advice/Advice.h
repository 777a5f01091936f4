// A workload against every target: whether it fits, how fast it can be at best, and what that
// costs. docs/advise.md has the method.
#pragma once

#include "lint/advice/Device.h"
#include "lint/advice/Footprint.h"
#include "lint/advice/Prices.h"
#include "lint/findings/Finding.h"

namespace tidy {

struct Scenario {
  /// Empty for the model's own types.
  std::string precision;
  /// Set for training.
  std::optional<Optimizer> optimizer;
  /// How many queries one call answers.
  double batch = 1;
  /// The id of the dimension that says so, if one does.
  std::string batchDimension;
  /// Whether only its place among the axes says so.
  bool isBatchGuessed = false;
  std::optional<double> qps;
  PriceList prices;
};

struct Sparsity {
  /// The share of the parameters that are 0.
  std::optional<double> share;
  /// How many were read to tell; 0 if the user gave the share.
  size_t sampled = 0;
  std::string whyUnknown;
};

/// The errors and warnings on one target.
struct Blockers {
  Verdict verdict = Verdict::Unknown;
  size_t count = 0;
  /// How many of them `fix` removes; empty if it was not tried.
  std::optional<size_t> fixable;

  size_t left() const { return count - fixable.value_or(0); }
};

/// No call is quicker than this, on the fewest devices that hold the model.
struct Bound {
  double computeSeconds = 0;
  double memorySeconds = 0;
  double queriesPerSecond = 0;
  /// What each device moves over its memory bus, with as much kept on the chip as fits there.
  double busBytes = 0;

  double seconds() const { return std::max(computeSeconds, memorySeconds); }
  llvm::StringRef limit() const {
    return computeSeconds >= memorySeconds ? "compute" : "bandwidth";
  }
};

/// The least that reaches `--qps`.
struct Fleet {
  double devices = 0;
  double chips = 0;
  /// With batches so large that only compute limits them.
  double devicesAtAnyBatch = 0;
  std::optional<double> dollarsPerHour;
};

/// A change after which the model fits, or takes fewer devices.
struct Remedy {
  llvm::StringRef kind;
  double devices = 1;
  std::string text;
  std::optional<double> batch;
  std::optional<double> accumulationSteps;
};

struct TargetAdvice {
  std::string target;
  std::string title;
  Blockers blockers;
  Footprint footprint;
  std::optional<double> deviceBytes;
  std::optional<double> minDevices;
  /// Of one device. The rate is that of the type with the most operations.
  std::optional<Rate> rate;
  std::optional<double> bytesPerSecond;
  std::optional<Bound> bound;
  std::optional<double> tileWaste;
  std::optional<Quote> quote;
  /// With the devices always busy.
  std::optional<double> dollarsPerMillion;
  std::optional<Fleet> fleet;
  std::vector<Remedy> remedies;
  /// The figures that a rank would need, and that are not known.
  std::vector<std::string> missing;
  /// From 1, and shared by equals; 0 if something is missing.
  size_t rank = 0;
  std::string reason;
};

struct Advice {
  Scenario scenario;
  bool isCoarse = false;
  double parameters = 0;
  double operations = 0;
  double otherOperations = 0;
  /// With the types that the scenario asks for, before any stack narrows them.
  Footprint footprint;
  double unfusedTraffic = 0;
  Sparsity sparsity;
  std::vector<Gap> gaps;
  /// The live activations at each step, and the node at which they peak.
  std::vector<double> liveBytes;
  std::string peakNode;
  /// The pins, which are part of the scenario.
  std::vector<std::string> pins;
  /// In the order given.
  std::vector<TargetAdvice> targets;
  /// Indices into `targets`, the best first and the unranked last.
  std::vector<size_t> order;

  double intensity() const { return footprint.traffic > 0 ? operations / footprint.traffic : 0; }
};

/// Gives the same model at a batch of 1, or null if it cannot. It is called only if that matters.
using SingleQuery = llvm::function_ref<const Workload *()>;

/// `blockers` has an entry for each target, or none if there is no model.
Advice advise(const Workload &workload, SingleQuery single, const Scenario &scenario,
              llvm::ArrayRef<Target> targets, llvm::ArrayRef<Blockers> blockers);

} // namespace tidy
