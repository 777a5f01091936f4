#include "checks/source/Regions.h"
#include "lint/targets/TorchSupport.h"

namespace tidy::source {
namespace {

/// The message and the help.
std::pair<std::string, std::string> describeWait(const Examination &file, const Occurrence &wait) {
  const std::string tensor = quoted(*wait.about, "a tensor");
  const std::string reader = wait.at != wait.about ? fmt::format("`{}`", wait.name)
                             : wait.name == "bool" ? "this test"
                                                   : "Python";
  if (wait.reach.isTraced)
    return {fmt::format("{} needs the contents of {}, which is being traced", reader, tensor),
            fmt::format("compute with `{}` functions, and return the value to read it outside",
                        file.uses(Framework::Jax) ? "jnp" : "tf")};
  switch (wait.what) {
  case Event::Copy:
    return {fmt::format("copying {} to the host waits for the device", tensor),
            "collect the results on the device, and copy them once after the loop"};
  case Event::Print:
    return {fmt::format("printing {} waits for the device", tensor),
            file.movesToXla() ? "print only every so many steps, from `xm.add_step_closure`"
                              : "print only every so many steps"};
  case Event::TensorIndex:
    return {fmt::format("the index {} is a tensor, which the host must wait for and read", tensor),
            "use `index_select`, which takes its index on the device"};
  case Event::HiddenWait:
    return {
        fmt::format("`{}` waits for the device, {}", wait.name, torchFunction(wait.name).wait->why),
        torchFunction(wait.name).wait->instead};
  case Event::Validation:
    return {
        fmt::format("`{}` waits for the device, to check its parameters", wait.name),
        "pass `validate_args=False`, or call `Distribution.set_default_validate_args(False)` once"};
  case Event::NormClip:
    return {"`clip_grad_norm_` returns the norm as a `double`, and so waits for the device",
            "compute the norm as a tensor, and multiply each gradient by `(limit / (norm + "
            "1e-6)).clamp_max(1)`"};
  case Event::Synchronize:
    return {"`synchronize` waits for the device",
            "remove it: work on one stream already runs in order"};
  default:
    break;
  }
  const std::string message = fmt::format("{} waits for the device, to read {}", reader, tensor);
  if (findAround(*wait.at, [](const Node &above) { return above.is(Kind::Assert); }) &&
      file.uses(Framework::Torch))
    return {message, fmt::format("check with {}, which fails later and cannot be caught on CUDA, "
                                 "or check only every so many steps",
                                 file.named("_assert_async"))};
  if (isOneOf(wait.name, {"equal", "allclose"}))
    return {message, "keep the answer as a tensor: `eq` or `isclose`, then `all`"};
  if (isOneOf(wait.name, {"max", "min"}))
    return {message, "use `clamp`, `maximum` or `minimum`, which compare on the device"};
  return {message,
          "keep the value as a tensor, and read it after the loop or only every so many steps"};
}

/// The finding of an operator that the target lacks covers its wait, and that of a call whose size
/// depends on data covers the copy of its argument.
BehaviourOn waitOn(const Analysis &analysis, const Occurrence &wait) {
  const bool givesSizes =
      wait.what == Event::Copy && analysis.find(Event::DataShaped, userOf(*wait.at));
  return [&wait, givesSizes](const Target &target) {
    const Stack &stack = *target.stack;
    const Effect covered = wait.what == Event::HiddenWait ? onTorchCall(stack, wait.name).effect
                           : givesSizes ? stack.on(Situation::DataDependentShape).effect
                                        : Effect::Accepts;
    return covered >= stack.on(Situation::HostSync).effect ? Behaviour()
                                                           : stack.on(Situation::HostSync);
  };
}

/// A read that is only the means of a branch or a size is better named by that.
llvm::DenseSet<const Node *> readsInUses(const Examination &file) {
  llvm::DenseSet<const Node *> used;
  const SourceText &source = *file.unit.source;
  for (const Occurrence &user : file.occurrences()) {
    if ((user.what != Event::Branch && user.what != Event::Sized) || !user.followsData() ||
        user.cause == Origin::Count)
      continue;
    const Node &origin = file.analysis.program.nodeAt(user.origin);
    if (user.origin.module != user.node.module ||
        !(user.about->contains(origin) ||
          source.startOfLine(file.unit.offsetOf(origin.start)) ==
              source.startOfLine(file.unit.offsetOf(user.about->start))))
      continue;
    used.insert(&origin);
    forEachWithin(*user.about, [&](const Node &part) { used.insert(&part); });
  }
  return used;
}

} // namespace

void checkHostSync(Examination &file) {
  const llvm::DenseSet<const Node *> used = readsInUses(file);
  for (const Occurrence &wait : file.occurrences()) {
    if (!wait.waits() || (wait.what <= Event::Copy && used.contains(wait.at)))
      continue;
    auto [message, help] = describeWait(file, wait);
    Diagnosis &diagnosis =
        file.report("host-sync", wait, std::move(message), std::move(help),
                    wait.reach.isTraced
                        ? onTracer(file, "traced-read")
                        : inRegions(file, wait, Situation::HostSync, waitOn(file.analysis, wait)));
    file.offerFix(diagnosis, wait);
  }
}

} // namespace tidy::source
