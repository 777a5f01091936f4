#include "driver/graph/AdviseRequest.h"

#include "lint/support/Text.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace tidy {
namespace {

struct BadOption {
  std::string message;
};

/// Within these, no product of the numbers leaves the range of a double.
struct NumberKind {
  double low, high;
  bool isWhole;
  llvm::StringRef text;
};
constexpr NumberKind countKind{1, 1e18, true, "a whole number from 1 to 1e18"};
constexpr NumberKind positiveKind{1e-9, 1e15, false, "a number from 1e-9 to 1e15"};
constexpr NumberKind shareKind{0, 1 - 1e-12, false, "a share, at least 0 and below 1, such as 0.3"};

std::optional<double> numberOf(llvm::StringRef flag, llvm::StringRef text, const NumberKind &kind) {
  if (text.empty())
    return std::nullopt;
  double value = 0;
  if (text.getAsDouble(value) || !(value >= kind.low && value <= kind.high) ||
      (kind.isWhole && value != std::floor(value)))
    throw BadOption{fmt::format("`{}` takes {}, but got `{}`", flag, kind.text, text)};
  return value;
}

size_t choiceOf(llvm::StringRef kind, llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> names) {
  const auto *found = llvm::find(names, name);
  if (found == names.end())
    throw BadOption{llvm::toString(
        unknownName(kind, name, std::vector<std::string>(names.begin(), names.end())))};
  return found - names.begin();
}

void requireSensibleMix(const Options &options) {
  const AdviseOptions &given = options.advise;
  const bool hasModel = !options.paths.empty();
  if (hasModel == !given.parameters.empty())
    throw BadOption{hasModel ? "give a model or `--parameters`, not both"
                             : "give a model, or its size, as in `--parameters 7e9`"};
  if (hasModel && !(given.tokens.empty() && given.sparsity.empty()))
    throw BadOption{"`--tokens` and `--sparsity` go with `--parameters`; a model has its own"};
  if (!hasModel && !options.pins.pins.empty())
    throw BadOption{
        fmt::format("`{}` needs a model; with `--parameters`, use `--batch` and `--tokens`",
                    options.pins.pins.front().spelling())};
  if (!given.isTraining && !given.optimizer.empty())
    throw BadOption{"`--optimizer` needs `--training`"};
  if (given.isTraining && given.precision.starts_with("int"))
    throw BadOption{"`--training` needs a `--precision` that is a float"};
}

void addPrices(const AdviseOptions &given, llvm::ArrayRef<Target> targets, PriceList &prices) {
  if (!given.plan.empty())
    prices.plan = static_cast<Plan>(choiceOf("plan", given.plan, planNames));
  if (const std::optional<double> discount = numberOf("--discount", given.discount, shareKind))
    prices.discounts[static_cast<size_t>(prices.plan)] = discount;
  if (given.prices.empty())
    return;
  std::vector<std::string> known = builtinChipNames();
  for (const Target &target : targets)
    if (!llvm::is_contained(known, chipNameOf(target.name)))
      known.push_back(chipNameOf(target.name).str());
  for (llvm::StringRef price : given.prices) {
    const auto [chip, dollars] = price.rsplit('=');
    if (dollars.empty())
      throw BadOption{fmt::format("`--price` takes CHIP=DOLLARS, but got `{}`", price)};
    if (!llvm::is_contained(known, chip))
      throw BadOption{llvm::toString(unknownName("chip", chip, known))};
    prices.paid[chip.str()] = *numberOf("--price", dollars, positiveKind);
  }
}

} // namespace

llvm::Expected<AdviseRequest> readRequest(const Options &options, PriceList prices,
                                          llvm::ArrayRef<Target> targets) try {
  requireSensibleMix(options);
  const AdviseOptions &given = options.advise;
  addPrices(given, targets, prices);
  AdviseRequest request{{.precision = given.precision,
                         .batch = numberOf("--batch", given.batch, countKind).value_or(1),
                         .qps = numberOf("--qps", given.qps, positiveKind),
                         .prices = std::move(prices)},
                        !given.batch.empty(),
                        numberOf("--parameters", given.parameters, countKind),
                        numberOf("--sparsity", given.sparsity, shareKind),
                        numberOf("--tokens", given.tokens, countKind).value_or(1)};
  if (!given.precision.empty())
    choiceOf("precision", given.precision,
             {"float32", "bfloat16", "float16", "float8", "int8", "int4"});
  if (given.isTraining)
    request.scenario.optimizer =
        given.optimizer.empty()
            ? Optimizer::Adam
            : static_cast<Optimizer>(choiceOf("optimizer", given.optimizer, optimizerNames));
  return request;
} catch (const BadOption &bad) {
  return makeError("{}", bad.message);
}

} // namespace tidy
