#include "checks/source/Examination.h"

namespace tidy::source {
namespace {

bool makesGroup(const Unit &unit, const Node &call) {
  return isOneOf(call.calleeName(), {"init_process_group", "new_group"}) &&
         isUnder(unit.pathOf(call[0]), "torch");
}

const Node &backendOf(const Node &call) {
  return call.argument(call.calleeName() == "new_group" ? 2 : 0, "backend");
}

void report(Examination &file, const Node &place, std::string message, StringRef fault) {
  Diagnosis &diagnosis = file.report(
      "cuda-backend", place, std::move(message),
      file.movesToXla() ? "import `torch_xla.distributed.xla_backend`, and use "
                          "`init_process_group(\"xla\", init_method=\"xla://\")`"
                        : "ask `torch.distributed.get_default_backend_for_device` for the backend",
      onBackends(fault));
  diagnosis.isRemark = isDefaultValue(place);
  diagnosis.makeFix = [&] { return moveProcessGroup(file.analysis, place, *file.backend); };
}

/// Whether a node names NCCL as the backend to use, and not as one to test for.
bool choosesNccl(const Unit &unit, const Node &node) {
  const bool isNccl =
      node.is(Kind::String)
          ? node.word().equals_insensitive("nccl") || node.word().contains("cuda:nccl")
          : node.word() == "NCCL" && unit.pathOf(node[0]).ends_with(".Backend");
  if (!isNccl)
    return false;
  const Node &whole = wholeOf(unit, node);
  return makesGroup(unit, userOf(whole)) || whole.up().is(Kind::Return) ||
         nameGivenTo(whole).contains_insensitive("backend");
}

void checkGroup(Examination &file, const Node &call, bool namesNccl) {
  const Analysis &analysis = file.analysis;
  const Node &backend = backendOf(call);
  const Occurrence *given = analysis.find(Event::Argument, backend);
  const bool isOnlyWay = !findAround(call, [](const Node &above) { return above.is(Kind::If); });
  if (!namesNccl && given && (given->name == "nccl" || given->name.ends_with("Backend.NCCL")))
    return report(file, backend, "NCCL connects only GPUs", "nccl");
  if (call.calleeName() == "new_group" || call.hasSplat())
    return;
  if (backend.word() == "gloo" && isOnlyWay && analysis.movesToDevice(file.unit.root()))
    return report(file, backend, "Gloo connects only CPUs and GPUs", "gloo");
  if (!backend.exists() && !call.argument(-1, "device_id").exists())
    return report(file, call, "the process group is given no backend", "no-backend");
  const bool isXla = backend.is(Kind::String)
                         ? backend.word() == "xla"
                         : file.unit.imports("torch_xla.distributed.xla_backend");
  if (file.movesToXla() && isXla && !call.text().contains("xla://") &&
      !hasPathFor(file.unit, call, "xla", false))
    file.report("cuda-backend", call, "the ranks do not come from the XLA runtime",
                "pass `init_method=\"xla://\"`", onBackends("rendezvous"))
        .makeFix = [&] {
      return moveArgument(analysis, call, call.argument(1, "init_method"),
                          {.arguments = WordList({"init_method"}), .instead = "'xla://'"},
                          *file.backend);
    };
}

} // namespace

void checkCudaBackend(Examination &file) {
  const Analysis &analysis = file.analysis;
  bool namesNccl = false;
  for (const Node &node : file.unit.nodes) {
    if (!node.is(Kind::String, Kind::Attribute) || !choosesNccl(file.unit, node))
      continue;
    namesNccl = true;
    // A test for a GPU has its own finding, and is moved first.
    if (llvm::none_of(analysis.cudaTests().guarding(node),
                      [&](const Node *test) { return asksAvailability(file.unit, *test); }) &&
        !hasPathFor(file.unit, node, file.backend->device, false) && !analysis.isInTest(node))
      report(file, node, "NCCL connects only GPUs", "nccl");
  }
  for (const Node *call : file.callsOf({"init_process_group", "new_group"}))
    if (makesGroup(file.unit, *call) && !analysis.isInTest(*call) && !analysis.isKeptToCuda(*call))
      checkGroup(file, *call, namesNccl);
}

} // namespace tidy::source
