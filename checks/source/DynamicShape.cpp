#include "checks/source/Regions.h"
#include "lint/targets/TorchSupport.h"

namespace tidy::source {
namespace {

void reportPadding(Examination &file, const Occurrence &event) {
  const bool isTokenizer = event.name != "pad_sequence";
  Diagnosis &diagnosis = file.report(
      "dynamic-shape", event,
      fmt::format("`{}` pads to the longest sequence of each batch, so the length varies",
                  event.name),
      isTokenizer ? "pass `padding=\"max_length\"` with a `max_length`, or `pad_to_multiple_of` "
                    "for a few lengths"
                  : "pad to a fixed length or to one of a few, and mask the padding",
      inSituation(Situation::DynamicShape));
  if (!isTokenizer && event.at->up().is(Kind::Subscript))
    diagnosis.finding.notes.emplace_back(
        "the slice only cuts a longer batch; a shorter one stays short");
  diagnosis.makeFix = [&] {
    return padToFixedLength(file.analysis, event, file.settings.padLength);
  };
}

void checkBatching(Examination &file, const Batching &batching) {
  const Node &call = *batching.call;
  const Node &shapes = call.argument(1, "padded_shapes");
  if (call.calleeName() == "padded_batch" &&
      (!shapes.exists() || findWithin(shapes, [](const Node &part) {
        return part.word() == "None" || literalNumber(part) == -1;
      })))
    file.report("dynamic-shape", call,
                "`padded_batch` pads to the longest sequence of each batch, so the length varies",
                "give every axis a length in `padded_shapes`",
                inSituation(Situation::DynamicShape));
  if (call.hasSplat() || batching.isEndless || !batching.size->exists() ||
      isOneOf(batching.size->word(), {"None", "1"}) ||
      (batching.drops->exists() && batching.drops->word() != "False"))
    return;
  file.report("dynamic-shape", call, "the last batch may be smaller than the others",
              file.analysis.isCxx()
                  ? "for training, set `drop_last(true)` in the `DataLoaderOptions`"
                  : fmt::format("for training, pass `{}=True`", batching.keyword),
              [](const Target &target) { return onPartialBatch(*target.stack); })
      .finding.subject = batching.keyword;
}

} // namespace

void checkDynamicShape(Examination &file) {
  auto onVaryingSize = [&](const Event &event) {
    return orAsCompiled(file, event, Situation::DynamicShape, inSituation(Situation::DynamicShape));
  };
  for (const Occurrence &event : file.occurrences()) {
    if (event.what == Event::PadToLongest)
      reportPadding(file, event);
    else if (event.what == Event::Growth)
      file.report("dynamic-shape", event, "this tensor grows with every step",
                  "allocate the full length once, write each step at its index, and mask the rest",
                  onVaryingSize(event));
    else if (event.what == Event::Sized && !event.followsData())
      file.report("dynamic-shape", event, sizeOf(event) + " changes from step to step",
                  "keep one size and mask the rest, or choose from a short list of sizes",
                  onVaryingSize(event));
    else if (event.what == Event::TracedLength)
      file.report("dynamic-shape", event,
                  "the example that is traced is not padded to a fixed length",
                  "tokenize it, and every later input, with `padding=\"max_length\"`, "
                  "`truncation=True` and one `max_length`",
                  onEveryTarget(torchXlaFacts().faults.at("traced-length")));
  }
  for (const Batching &batching : batchingsOf(file))
    checkBatching(file, batching);
}

} // namespace tidy::source
