#include "lint/advice/Advice.h"

#include "lint/advice/Ranking.h"
#include "lint/advice/Remedies.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace tidy {
namespace {

/// Taken for a device whose cache is not published: more than any that is.
constexpr double largestCache = 320e6;

class Adviser {
public:
  Adviser(const Workload &workload, SingleQuery single, const Scenario &scenario)
      : operations(workload.operations), workload(workload), single(single), scenario(scenario) {
    if (scenario.optimizer)
      for (auto [forward, backward] : llvm::zip(operations, workload.backwardOperations))
        forward += backward;
  }

  Footprint footprintOf(const Workload &of, llvm::StringRef precision, const Stack *stack) {
    const TypeNames types = typesInUse(of, precision, stack);
    const auto [entry, isNew] = footprints.try_emplace({&of, types});
    if (isNew)
      entry->second = Footprint::of(of, types, scenario.optimizer);
    return entry->second;
  }

  TargetAdvice adviseOn(const Target &target) {
    const Device device(target.chip);
    TargetAdvice row{.target = target.name,
                     .title = target.chip.title.empty() ? target.stack->title : target.chip.title,
                     .footprint = footprintOf(workload, scenario.precision, target.stack.get()),
                     .deviceBytes = device.memoryBytes(),
                     .bytesPerSecond = device.bytesPerSecond(),
                     .quote = scenario.prices.quoteFor(target)};
    row.minDevices = device.countFor(row.footprint.total());
    if (!workload.isCoarse && target.stack->vocabulary == Vocabulary::Unpublished)
      row.missing.emplace_back("operator list");
    if (!row.minDevices)
      row.missing.emplace_back("memory");
    if (!row.bytesPerSecond)
      row.missing.emplace_back("bandwidth");
    const std::optional<double> computeSeconds = timeOfProducts(target, row);
    if (computeSeconds && row.minDevices && row.bytesPerSecond)
      addBound(device, *computeSeconds, row);
    if (scenario.qps && !row.quote)
      row.missing.emplace_back("price");
    if (const std::optional<double> tile = device.tile())
      row.tileWaste = wasteOn(*tile);
    if (row.minDevices > 1)
      row.remedies = remediesOn(target);
    return row;
  }

  /// Of a call, by type.
  Amounts operations;

private:
  /// On one device. Sets the row's rate, or says which is missing.
  std::optional<double> timeOfProducts(const Target &target, TargetAdvice &row) const {
    const TypeNames types = typesInUse(workload, scenario.precision, target.stack.get());
    const double most = *llvm::max_element(operations);
    double seconds = 0;
    for (auto [count, type] : llvm::zip(operations, types)) {
      if (count == 0)
        continue;
      const std::optional<Rate> rate = Device(target.chip).rateFor(type);
      if (!rate) {
        row.missing.push_back(type.str() + " rate");
        return std::nullopt;
      }
      seconds += count / rate->operationsPerSecond;
      if (count == most)
        row.rate = rate;
    }
    return seconds;
  }

  Bound boundOn(const TargetAdvice &row, double computeSeconds, double cacheBytes) const {
    const double busBytes = std::max(row.footprint.traffic / *row.minDevices - cacheBytes, 0.0);
    Bound bound{computeSeconds / *row.minDevices, busBytes / *row.bytesPerSecond, 0, busBytes};
    if (bound.seconds() > 0)
      bound.queriesPerSecond = scenario.batch / bound.seconds();
    return bound;
  }

  void addBound(const Device &device, double computeSeconds, TargetAdvice &row) const {
    const Bound bound = boundOn(row, computeSeconds, device.cacheBytes().value_or(largestCache));
    // That keeps the bound true, but must not earn the chip a rank.
    if (!device.cacheBytes() && bound.seconds() < 0.95 * boundOn(row, computeSeconds, 0).seconds())
      row.missing.emplace_back("cache size");
    if (scenario.qps)
      row.fleet = fleetFor(device, bound, row);
    if (bound.seconds() == 0)
      return;
    row.bound = bound;
    if (row.quote)
      row.dollarsPerMillion = row.quote->dollarsPerHour * *row.minDevices / device.perChip() /
                              3600 / bound.queriesPerSecond * 1e6;
  }

  Fleet fleetFor(const Device &device, const Bound &bound, const TargetAdvice &row) const {
    auto devicesFor = [&](double seconds) {
      return std::max(std::ceil(*scenario.qps / scenario.batch * seconds * *row.minDevices),
                      *device.countFor(row.footprint.least()));
    };
    Fleet fleet{devicesFor(bound.seconds())};
    fleet.chips = std::ceil(fleet.devices / device.perChip());
    fleet.devicesAtAnyBatch = devicesFor(bound.computeSeconds);
    if (row.quote)
      fleet.dollarsPerHour = fleet.chips * row.quote->dollarsPerHour;
    return fleet;
  }

  std::optional<double> wasteOn(double tile) {
    const auto [entry, isNew] = wastes.try_emplace(tile);
    if (isNew)
      entry->second = workload.tileWaste(tile);
    return entry->second;
  }

  std::vector<Remedy> remediesOn(const Target &target) {
    auto footprintIn = [&](llvm::StringRef precision) {
      return footprintOf(workload, precision, target.stack.get());
    };
    auto ofOneQuery = [&]() -> std::optional<Footprint> {
      if (const Workload *one = single())
        return footprintOf(*one, scenario.precision, target.stack.get());
      return std::nullopt;
    };
    return findRemedies(target, scenario, footprintIn, ofOneQuery);
  }

  const Workload &workload;
  SingleQuery single;
  const Scenario &scenario;
  std::map<std::pair<const Workload *, TypeNames>, Footprint> footprints;
  std::map<double, std::optional<double>> wastes;
};

} // namespace

Advice advise(const Workload &workload, SingleQuery single, const Scenario &scenario,
              llvm::ArrayRef<Target> targets, llvm::ArrayRef<Blockers> blockers) {
  Adviser adviser(workload, single, scenario);
  const TypeNames types = typesInUse(workload, scenario.precision, nullptr);
  Advice advice{.scenario = scenario,
                .isCoarse = workload.isCoarse,
                .parameters = workload.parameters,
                .operations = totalOf(adviser.operations),
                .otherOperations = workload.otherOperations,
                .footprint = adviser.footprintOf(workload, scenario.precision, nullptr),
                .unfusedTraffic = bytesOf(workload.unfused, types),
                .gaps = workload.gaps,
                .liveBytes = liveBytesOf(workload, types)};
  if (!advice.liveBytes.empty())
    advice.peakNode =
        workload.steps[llvm::max_element(advice.liveBytes) - advice.liveBytes.begin()];
  for (auto [index, target] : llvm::enumerate(targets)) {
    advice.targets.push_back(adviser.adviseOn(target));
    if (!advice.isCoarse)
      advice.targets.back().blockers = blockers[index];
  }
  rankTargets(advice);
  return advice;
}

} // namespace tidy
