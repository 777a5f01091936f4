#include "lint/advice/Remedies.h"

#include "lint/advice/Units.h"
#include "lint/support/Text.h"

#include <cmath>

namespace tidy {
namespace {

/// Memory is convex in the batch, so a batch that fits by the line between its two ends does fit.
std::optional<Remedy> smallerBatch(const Scenario &scenario, const Footprint &whole, double single,
                                   double room) {
  if (single > room)
    return std::nullopt;
  const double perQuery = (whole.total() - single) / (scenario.batch - 1);
  const double batch = 1 + std::floor((room - single) / perQuery);
  Remedy remedy{.kind = "batch", .batch = batch};
  remedy.text = fmt::format("a batch of up to {} fits one device", wholeText(batch));
  if (!scenario.batchDimension.empty())
    remedy.text += fmt::format(": `--dim {}={:.0f}`", scenario.batchDimension, batch);
  if (scenario.optimizer) {
    remedy.accumulationSteps = std::ceil(scenario.batch / batch);
    remedy.text += fmt::format("; accumulate gradients over {} steps to keep the batch of {}",
                               wholeText(*remedy.accumulationSteps), wholeText(scenario.batch));
  }
  return remedy;
}

/// In n segments, n boundaries stay, and one segment at a time is computed again.
double withCheckpoints(const Footprint &whole) {
  return whole.total() - whole.kept +
         std::min(whole.kept, 2 * std::sqrt(whole.kept * whole.activations));
}

} // namespace

std::vector<Remedy> findRemedies(const Target &target, const Scenario &scenario,
                                 llvm::function_ref<Footprint(llvm::StringRef)> footprintIn,
                                 llvm::function_ref<std::optional<Footprint>()> ofOneQuery) {
  const Device device(target.chip);
  const Footprint whole = footprintIn(scenario.precision);
  const double room = *device.memoryBytes() * usableShare;
  const double devices = *device.countFor(whole.total());
  std::vector<Remedy> remedies;
  auto addIfFewer = [&](llvm::StringRef kind, double bytes, const std::string &change) {
    if (const double fewer = *device.countFor(bytes); fewer < devices)
      remedies.push_back(
          {kind, fewer,
           fmt::format("{} takes {}, on {}", change, bytesText(bytes), devicesText(fewer))});
  };

  if (scenario.batch > 1 && whole.fixed() < room) {
    const std::optional<Footprint> one = ofOneQuery();
    const double single =
        one ? one->total() : whole.fixed() + (whole.total() - whole.fixed()) / scenario.batch;
    if (std::optional<Remedy> remedy = smallerBatch(scenario, whole, single, room))
      remedies.push_back(std::move(*remedy));
  }
  addIfFewer("checkpointing", withCheckpoints(whole),
             "checkpointing activations, for one more forward pass,");
  if (!scenario.optimizer)
    addIfFewer("fusion", whole.least(),
               "a compiler that fuses the largest activations away, at best,");
  const llvm::StringRef half = device.rateFor("bfloat16") ? "bfloat16" : "float16";
  if (device.rateFor(half))
    addIfFewer(half, footprintIn(half).total(), fmt::format("`--precision {}`", half));
  if (!scenario.optimizer && device.rateFor("int8"))
    addIfFewer("int8", footprintIn("int8").total(), "quantising, as with `--precision int8`,");
  remedies.push_back(
      {"sharding", devices,
       fmt::format("sharding {} evenly takes {}, with {} on each",
                   scenario.optimizer ? "the weights, their gradients and the optimiser's state"
                                      : "the model",
                   devicesText(devices), bytesText(whole.total() / devices))});
  if (const std::optional<Behaviour> &own = target.stack->onOversize;
      own && own->effect != Effect::Unknown && whole.weights > room && !own->cost.empty())
    remedies.push_back({"stack", 0, own->cost});
  return remedies;
}

} // namespace tidy
