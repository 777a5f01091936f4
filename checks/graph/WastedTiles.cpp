#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"

#include "lint/advice/Device.h"
#include "lint/advice/Units.h"
#include "passes/graph/cost/Measure.h"

#include <cmath>
#include <set>

namespace tidy {
namespace {

/// A size is reported if padding takes this much of its own products' work, and of the model's.
constexpr double leastOwnWaste = 0.2;
constexpr double leastModelWaste = 0.05;

/// The products that one size is at fault in.
struct Misfit {
  const Product *first = nullptr;
  std::vector<ir::NodeOp> nodes;
  double needed = 0, spent = 0;
};

double roundedUp(double size, double tile) { return std::ceil(size / tile) * tile; }

/// Whether the summed axis wastes more than the result's sizes do.
bool isDepthAtFault(const Product &product, double tile) {
  const double byDepth = roundedUp(product.depth, tile) / product.depth;
  return byDepth * byDepth >= product.paddedOperations(tile) / product.operations();
}

void reportMisfit(const ShapeAnalysis &analysis, const Misfit &misfit, double tile, double total,
                  Reporter &reporter) {
  const Product &product = *misfit.first;
  ir::NodeOp node = misfit.nodes.front();
  const bool isDepth = isDepthAtFault(product, tile);
  const double size = isDepth ? product.depth : product.columns;
  Finding finding = findingAt(
      "wasted-tiles", misfit.nodes,
      isDepth
          ? fmt::format(
                "{} sums over {:.0f} elements, which are padded to {:.0f} to fill tiles of {:.0f}",
                node.getOpType(), size, roundedUp(size, tile), tile)
          : fmt::format("{} gives {:.0f} x {:.0f} elements, and neither size fills tiles of "
                        "{:.0f}",
                        node.getOpType(), product.rows, size, tile));
  finding.chain.push_back({"from", valueText(analysis, node.getOperand(0))});
  finding.chain.push_back(
      {"cause", fmt::format("a product of a {0:.0f} x {1:.0f} and a {1:.0f} x {2:.0f} matrix",
                            product.rows, product.depth, product.columns)});
  finding.chain.push_back({"effect", fmt::format("{} of the work of {} is padding",
                                                 shareText(1 - misfit.needed / misfit.spent),
                                                 counted(misfit.nodes.size(), "node"))});
  const double below = std::floor(size / tile) * tile;
  finding.help = fmt::format(
      "if the architecture is still open, {} could be {:.0f} at no more cost to the matrix unit",
      !isDepth                                        ? "the result's width"
      : node.getOpType().contains_insensitive("conv") ? "the channels times the kernel's size"
                                                      : "that size",
      roundedUp(size, tile));
  if (below > 0)
    finding.help += fmt::format(", or {:.0f} at less", below);
  if (!isDepth)
    finding.help += fmt::format("; or choose a batch that gives a multiple of {:.0f} rows", tile);
  reporter.report(finding, [&](const Target &target) {
    if (Device(target.chip).tile() != tile)
      return Behaviour();
    return Behaviour{
        Effect::Advises,
        fmt::format("the matrix unit is {:.0f} wide, so this padding is {} of its work "
                    "on the model, unless the compiler packs several products together",
                    tile, shareText((misfit.spent - misfit.needed) / total)),
        target.chip.figure("matrix-tile")->source};
  });
}

void checkTile(const ShapeAnalysis &analysis, const Workload &workload, double tile,
               Reporter &reporter) {
  using Key = std::pair<bool, double>;
  llvm::MapVector<Key, Misfit, std::map<Key, unsigned>> misfits;
  double total = 0;
  for (const Product &product : workload.products) {
    const double spent = product.paddedOperations(tile);
    total += spent;
    if (1 - product.operations() / spent < leastOwnWaste)
      continue;
    const bool isDepth = isDepthAtFault(product, tile);
    Misfit &misfit = misfits[{isDepth, isDepth ? product.depth : product.columns}];
    misfit.first = misfit.first ? misfit.first : &product;
    if (misfit.nodes.empty() || misfit.nodes.back() != analysis.nodes[product.step])
      misfit.nodes.push_back(analysis.nodes[product.step]);
    misfit.needed += product.operations();
    misfit.spent += spent;
  }
  for (const Misfit &misfit : llvm::make_second_range(misfits))
    if (misfit.spent - misfit.needed >= leastModelWaste * total)
      reportMisfit(analysis, misfit, tile, total, reporter);
}

} // namespace

void checkWastedTiles(const ShapeAnalysis &analysis, const ModelWorkload &workload,
                      Reporter &reporter) {
  if (!workload.hasExactProducts)
    return;
  std::set<double> tiles;
  for (const Target &target : reporter.targets())
    if (const std::optional<double> tile = Device(target.chip).tile())
      tiles.insert(*tile);
  for (double tile : tiles)
    checkTile(analysis, workload, tile, reporter);
}

} // namespace tidy
