// How batches are made: PyTorch's `DataLoader`, and `tf.data`.
#include "checks/source/Examination.h"
#include "passes/source/library/Libraries.h"

namespace tidy::source {
namespace {

bool feedsTraining(const Examination &file, const Node &call) {
  if (const Occurrence *feeds = file.analysis.find(Event::Feeds, call))
    return feeds->reach.trains;
  // A library has its loop.
  const Node &user = call.up();
  return !file.analysis.isCxx() &&
         (user.is(Kind::Assign)
              ? namesAny(user[0], among<"training">)
              : user.is(Kind::Return) && among<"training">(file.unit.around(call).name()));
}

} // namespace

std::vector<Batching> batchingsOf(const Examination &file) {
  std::vector<Batching> all;
  // What loads the data for another framework is not judged by its own.
  if (!file.isMain() && llvm::none_of(file.occurrences(), [](const Event &event) {
        return event.what == Event::StepLoop;
      }))
    return all;
  if (file.uses(Framework::Torch))
    for (const Node *call : file.callsOf({"DataLoader"}))
      if (isUnder(file.unit.pathOf((*call)[0]), "torch") && feedsTraining(file, *call))
        all.push_back(
            {call, &call->argument(1, "batch_size"), &call->argument(8, "drop_last"), "drop_last"});
  if (!file.uses(Framework::TensorFlow))
    return all;
  for (const Node *call : file.callsOf({"batch", "padded_batch"})) {
    const Node &size = call->argument(0, "batch_size");
    const Node &function = *file.unit.around(*call).node;
    // Batches that are taken apart again never reach the device.
    if (!(*call)[0].is(Kind::Attribute) || !size.exists() || size.word() == "1" ||
        call->hasSplat() || !file.unit.pathOf((*call)[0]).empty() ||
        findWithin(function, [&](const Node &other) {
          return other.calleeName() == "unbatch" && other.end() > call->end();
        }))
      continue;
    all.push_back({call, &size,
                   &call->argument(call->calleeName() == "batch" ? 1 : 3, "drop_remainder"),
                   "drop_remainder", findWithin(function, [&](const Node &other) {
                                       return other.calleeName() == "repeat" && other.count == 1 &&
                                              other.end() < call->end();
                                     }) != nullptr});
  }
  return all;
}

} // namespace tidy::source
