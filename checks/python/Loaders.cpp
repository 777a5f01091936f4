// How batches reach the device: PyTorch's `DataLoader`, and `tf.data`.

#include "checks/python/Explain.h"
#include "lint/targets/TorchSupport.h"

namespace tidy::python {
namespace {

/// The rows of a TPU's tile.
constexpr int batchMultiple = 8;

void reportPartialBatch(Examination &file, const Node &call, StringRef keyword) {
  file.report("dynamic-shape", call, "the last batch may be smaller than the others",
              fmt::format("for training, pass `{}=True`", keyword),
              [](const Target &target) { return onPartialBatch(*target.stack); })
      .finding.subject = keyword;
}

void checkBatchSize(Examination &file, const Node &size) {
  const std::optional<double> count = file.program.valueOf(size).constant;
  if (!count || *count < 1 || *count > INT_MAX || static_cast<int>(*count) % batchMultiple == 0)
    return;
  file.report("wasted-tiles", size,
              fmt::format("a batch of {} does not fill the chip's tiles", *count),
              fmt::format("use {}, or better a multiple of 128",
                          llvm::alignTo(static_cast<uint64_t>(*count), batchMultiple)),
              onEveryTarget(torchXlaFacts().faults.at("wasted-tiles")));
}

bool feedsTraining(const Program &program, const Node &call) {
  bool isEvaluated = false;
  for (const StepLoop &loop : program.loops) {
    if (loop.source.maker == &call && loop.trains)
      return true;
    isEvaluated |= loop.source.maker == &call;
  }
  // Its loop is in another file.
  return !isEvaluated && call.up().is(Kind::Assign, Kind::Return) &&
         hasPart(call.up().is(Kind::Assign) ? call.up()[0].text
                                            : program.scopes.around(call).node->word,
                 {"train"});
}

void checkDataLoader(Examination &file, const Node &call) {
  if (!feedsTraining(file.program, call))
    return;
  const Node &size = call.argument(1, "batch_size");
  checkBatchSize(file, size);
  if (call.hasSplat())
    return;
  const Node &drops = call.argument(8, "drop_last");
  if (size.exists() && !isOneOf(size.word, {"None", "1"}) &&
      (!drops.exists() || drops.word == "False"))
    reportPartialBatch(file, call, "drop_last");
  const Node &workers = call.argument(5, "num_workers");
  // Tensors that are in memory need no preparing.
  const bool isInMemory =
      file.program.valueOf(call.argument(0, "dataset")).path.ends_with("TensorDataset");
  if ((!workers.exists() || workers.word == "0") && !isInMemory)
    file.report("slow-loader", call, "this loader has no workers, so it prepares no batch ahead",
                "pass `num_workers`, and `prefetch_factor` if batches still come late",
                onXlaTargets(torchXlaFacts().faults.at("no-prefetch")));
}

void checkBatching(Examination &file, const Node &call) {
  const bool pads = call.calleeName() == "padded_batch";
  const Node &size = call.argument(0, "batch_size");
  if (!size.exists() || size.word == "1" || call.hasSplat() ||
      !file.program.pathOf(call[0]).empty())
    return;
  const Node &function = *file.program.scopes.around(call).node;
  // Batches that are taken apart again never reach the device.
  if (findWithin(function, [&](const Node &other) {
        return other.calleeName() == "unbatch" && other.end() > call.end();
      }))
    return;
  checkBatchSize(file, size);
  const Node &shapes = call.argument(1, "padded_shapes");
  if (pads && (!shapes.exists() || findWithin(shapes, [](const Node &part) {
        return part.word == "None" || literalNumber(part) == -1;
      })))
    file.report("dynamic-shape", call,
                "`padded_batch` pads to the longest sequence of each batch, so the length varies",
                "give every axis a length in `padded_shapes`",
                inSituation(Situation::DynamicShape));
  // What repeats for ever has no last batch.
  const bool isEndless = findWithin(function, [&](const Node &other) {
    return other.calleeName() == "repeat" && other.children.size() == 1 && other.end() < call.end();
  });
  if (const Node &drops = call.argument(pads ? 3 : 1, "drop_remainder");
      !isEndless && (!drops.exists() || drops.word == "False"))
    reportPartialBatch(file, call, "drop_remainder");
}

} // namespace

void checkLoaders(Examination &file) {
  const Program &program = file.program;
  // What loads the data for another framework is not judged by its own.
  if (!program.isMain() && program.loops.empty())
    return;
  for (const Node *node : program.tree.nodes)
    if (const StringRef name = node->calleeName(); file.uses(Framework::Torch) &&
                                                   name == "DataLoader" &&
                                                   isUnder(program.pathOf((*node)[0]), "torch"))
      checkDataLoader(file, *node);
    else if (file.uses(Framework::TensorFlow) && isOneOf(name, {"batch", "padded_batch"}) &&
             (*node)[0].is(Kind::Attribute))
      checkBatching(file, *node);
  for (const StepLoop &loop : program.loops)
    if (file.uses(Framework::Torch) && loop.trains && loop.source.is(Type::Loader) &&
        loop.source.place == Place::Host)
      file.report("slow-loader", (*loop.node)[1], "this loader is not wrapped for the device",
                  "iterate over `MpDeviceLoader(loader, device)`, which uploads ahead and ends "
                  "each step",
                  onXlaTargets(torchXlaFacts().faults.at("unwrapped-loader")))
          .makeFix = [&] { return wrapLoader(program, loop); };
}

} // namespace tidy::python
