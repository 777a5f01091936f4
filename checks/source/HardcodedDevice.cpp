#include "checks/source/Examination.h"
#include "passes/source/library/Libraries.h"

namespace tidy::source {
namespace {

/// In a program with several frameworks, each judges the devices that are named to it.
bool isOwnDevice(const Examination &file, const Node &literal) {
  const bool isJaxOption = literal.is(Kind::String) && literal.up().calleeName() == "update";
  Framework owner = isJaxOption ? Framework::Jax : frameworkOf(file.unit.pathOf(literal[0]));
  if (owner == Framework::None)
    owner = Framework::Torch;
  return file.use.has(owner)
             ? file.uses(owner)
             : file.isMain() && (!literal.is(Kind::String) || setsPlatform(literal));
}

const char *helpForDevice(const Examination &file) {
  if (!file.uses(Framework::Torch))
    return file.uses(Framework::Jax)
               ? "name no backend: `jax.devices()` gives the accelerator that is there"
               : "leave the placement to the strategy";
  if (!file.backend)
    return "choose the device in one place, from a setting, and pass it on or take it from an "
           "input";
  if (file.movesToXla())
    return "set `device = torch_xla.device()` in one place, and pass it on or take it from an "
           "input";
  return file.analysis.isCxx()
             ? "ask `at::getAccelerator()` for the device, or take it from an input"
             : "ask `torch.accelerator.current_accelerator()` for the device, or take it from an "
               "input";
}

std::string describe(const Examination &file, const DeviceLiteral &literal) {
  const StringRef kind = literal.node->word().split(':').first;
  if (literal.node->is(Kind::String) && isOneOf(kind, {"neuron", "tpu", "xla"}))
    return fmt::format("the device is fixed to `{}`, which is another stack's", kind);
  return literal.isDefault             ? "the device is CUDA unless another is given"
         : literal.guard               ? "CUDA is the only accelerator that this code can choose"
         : file.uses(Framework::Torch) ? "the device is fixed to CUDA"
                                       : "the device is fixed to a GPU";
}

/// A device at hand is better than a new name for one. On a native backend it must be proved to be
/// the same, since the new name surely is.
Fix fixFor(const Examination &file, const DeviceLiteral &literal) {
  if (!file.backend)
    return useDevice(file.analysis, literal);
  Fix moved = moveDevice(file.analysis, literal, *file.backend);
  if (!moved.isAutomatic() || literal.isDefault || literal.guard)
    return moved;
  Fix near = useDevice(file.analysis, literal);
  return near.safety <= (file.movesToXla() ? Safety::Unsafe : Safety::Safe) ? near : moved;
}

/// Returns the tests for CUDA that the fixes change.
llvm::DenseSet<const Node *> checkLiterals(Examination &file) {
  // A function that chooses between CUDA and the CPU has one decision to change.
  llvm::DenseMap<const Scope *, std::shared_ptr<std::vector<DeviceLiteral>>> choices;
  llvm::DenseSet<const Node *> covered;
  llvm::DenseSet<const Node *> branches;
  for (const DeviceLiteral &literal : file.analysis.deviceLiterals(file.backend)) {
    if (!isOwnDevice(file, *literal.node) || (literal.guard && !file.uses(Framework::Torch)))
      continue;
    if (literal.isInOwnBranch) {
      if (branches.insert(literal.guard).second && !literal.isHarmless)
        file.report("hardcoded-device", *literal.node,
                    "this branch computes only for tensors on CUDA",
                    "see that the other branch makes its tensors on the device of its inputs",
                    onBackends("own-branch"))
            .isRemark = true;
      continue;
    }
    covered.insert_range(literal.tests);
    // Lightning itself is the finding on a native backend.
    if (literal.isHarmless || (file.backend && !file.movesToXla() && setsPlatform(*literal.node)))
      continue;
    auto group = std::make_shared<std::vector<DeviceLiteral>>();
    if (literal.guard)
      group = choices.try_emplace(&file.unit.around(*literal.node), group).first->second;
    // Each member may read the whole file, and the rest come up in the next round.
    constexpr size_t mostMembers = 200;
    if (group->size() < mostMembers)
      group->push_back(literal);
    if (group->size() > 1)
      continue;
    const Situation situation = literal.guard ? Situation::CudaOrCpu : Situation::CudaDevice;
    Diagnosis &diagnosis =
        file.report("hardcoded-device", *literal.node, describe(file, literal), helpForDevice(file),
                    !literal.isDefault ? inSituation(situation)
                    : file.backend     ? onBackends("default-device")
                                       : inSituation(situation));
    diagnosis.isRemark = literal.isDefault && file.backend;
    diagnosis.makeFix = [&file, group] {
      Fix all = fixFor(file, group->front());
      for (const DeviceLiteral &other : llvm::drop_begin(*group))
        if (file.backend && all.isAutomatic())
          all = combined(all, fixFor(file, other));
      return all;
    };
  }
  return covered;
}

void checkTests(Examination &file, const llvm::DenseSet<const Node *> &covered) {
  for (const auto &[test, role] : file.analysis.cudaTests().inTheWayOf(file.backend->device)) {
    if (file.analysis.isInTest(*test) ||
        (role != CudaTests::Verdict::Demands && covered.contains(test)))
      continue;
    const bool demands = role == CudaTests::Verdict::Demands;
    Diagnosis &diagnosis =
        file.report("hardcoded-device", *test,
                    demands ? "the program stops here unless there is CUDA"
                            : "this test finds no accelerator but CUDA",
                    file.movesToXla()       ? "take the XLA device to be there"
                    : file.analysis.isCxx() ? "ask `at::accelerator::deviceCount()`"
                                            : "ask `torch.accelerator.is_available()`",
                    role == CudaTests::Verdict::Skips ? onBackends("skipped")
                    : role == CudaTests::Verdict::Unclear
                        ? onBackends("unclear-test")
                        : onBackends(demands ? Situation::CudaDevice : Situation::CudaOrCpu));
    diagnosis.isRemark = role == CudaTests::Verdict::Unclear;
    diagnosis.makeFix = [&file, test] { return moveTest(file.analysis, *test, *file.backend); };
  }
}

/// The argument by which a call of torch's is told its device; else an absent node.
const Node &deviceGivenTo(const Unit &unit, const Node &call) {
  const StringRef name = call.calleeName();
  if (name == "to")
    return call.argument(0, "device");
  const std::string path = unit.pathOf(call[0]);
  if (!isUnder(path, "torch") || isUnder(path, "torch.cuda"))
    return absent();
  if (path == "torch.device")
    return call.last();
  if (isOneOf(name, {"set_device_index", "set_default_device"}))
    return call[1];
  for (const StringRef keyword : {"device", "device_id", "output_device", "map_location"})
    if (const Node &given = call.argument(-1, keyword); given.exists())
      return given;
  return absent();
}

/// A rank is the number of a device only where each process sees all of its host's.
void checkIndices(Examination &file) {
  const Analysis &analysis = file.analysis;
  const FrameworkFacts &backend = *file.backend;
  if (!backend.hasOneDevice && !analysis.company.backend.empty())
    return;
  auto isRank = [&](const Node &given) {
    return isDeviceIndex(file.unit, given) && (backend.isXla() || literalNumber(given) != 0);
  };
  auto namesNumbers = [&](const Node &ids) {
    const Node *list = findWithin(ids, [](const Node &part) { return part.is(Kind::List); });
    const Node &first = list ? (*list)[0] : ids;
    const StringRef name = first.is(Kind::Call) ? first.calleeName() : first.lastName();
    return isRank(first) || !(first.is(Kind::Number) || among<"device-variables">(name) ||
                              isOneOf(name, {"current_device_index", "index"}));
  };
  for (const Node &call : file.unit.nodes) {
    if (!call.is(Kind::Call) || call.count < 2 || !call.up().exists() ||
        file.unit.around(call).name() == deviceFunction)
      continue;
    const Node &ids = call.argument(call.calleeName() == "barrier" ? -1 : 1, "device_ids");
    const Node &given = deviceGivenTo(file.unit, call);
    const bool hasIds =
        ids.exists() && ids.word() != "None" && namesNumbers(ids) &&
        isOneOf(lastPartOf(file.unit.pathOf(call[0])), {"DistributedDataParallel", "barrier"});
    if ((!hasIds && !isRank(given)) || analysis.isKeptToCuda(call) ||
        (call.calleeName() == "device" && call.count > 2 && call[1].is(Kind::String) &&
         call[1].word() != backend.device) ||
        (call.calleeName() == "device" && call[1].is(Kind::Conditional)) ||
        hasPathFor(file.unit, call, backend.device, false))
      continue;
    file.report("hardcoded-device", hasIds ? ids : given,
                fmt::format("{} is taken as the number of a device",
                            quoted(hasIds ? (ids.is(Kind::List) ? ids[0] : ids) : given, "this")),
                backend.isXla() ? "name no number: `torch_xla.device()` is each replica's own"
                                : "use `torch.accelerator.current_accelerator()`, with no number",
                onBackends("device-index"))
        .makeFix = [&, hasIds] {
      return hasIds ? moveDeviceIds(analysis, call, ids, backend)
                    : moveIndex(analysis, given, backend);
    };
  }
}

} // namespace

void checkHardcodedDevice(Examination &file) {
  const llvm::DenseSet<const Node *> covered = checkLiterals(file);
  if (!file.backend)
    return;
  checkTests(file, covered);
  if (!file.analysis.isCxx())
    checkIndices(file);
}

} // namespace tidy::source
