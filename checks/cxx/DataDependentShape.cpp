#include "checks/cxx/Explain.h"

namespace tidy::cxx {
namespace {

Diagnosis describeSized(const Program &program, const Occurrence &sized, const TorchCall &call) {
  Diagnosis diagnosis =
      diagnosisAt(program, sized,
                  fmt::format("the size that `{}` is given depends on tensor values", call.name));
  addOrigin(diagnosis, program, sized.event.origins);
  diagnosis.finding.help =
      "keep the largest size, and mask with `torch::arange(size) < n`; a later "
      "mean, softmax or norm needs that mask too";
  return diagnosis;
}

Diagnosis describeMasked(const Program &program, const Occurrence &masked, const TorchCall &call) {
  const std::string mask = quoted(program, masked.event.subject, "the mask");
  if (masked.event.kind == Event::MaskedWrite) {
    Diagnosis diagnosis = diagnosisAt(
        program, masked,
        fmt::format("`index_put_` lists the elements that {} selects, and their number varies",
                    mask));
    diagnosis.finding.help = "use `masked_fill_` or `torch::where`, which build no list";
    return diagnosis;
  }
  Diagnosis diagnosis =
      diagnosisAt(program, masked,
                  fmt::format("the size of `{}`'s result depends on how many elements {} selects",
                              call.name, mask));
  diagnosis.finding.help = torchFunction("masked_select").dataShape->instead;
  if (isLostWrite(masked))
    diagnosis.finding.notes.emplace_back(
        "the result is a copy, so this write is lost: the tensor does not change");
  return diagnosis;
}

Diagnosis describeListed(const Program &program, const Occurrence &use, const TorchCall &call) {
  const DataShape &rule = *call.function().dataShape;
  Diagnosis diagnosis =
      diagnosisAt(program, use,
                  fmt::format("the size of `{}`'s result depends on {}", call.name, rule.depends));
  diagnosis.finding.help = rule.instead;
  return diagnosis;
}

} // namespace

void checkDataDependentShape(const Program &program, const Settings & /*settings*/,
                             Diagnoses &found) {
  for (const Occurrence &use : program.occurrences) {
    const Event::Kind kind = use.event.kind;
    const bool isSized = kind == Event::Sized && use.event.origins.hasData();
    if (!isSized && kind != Event::DataShape && kind != Event::MaskedRead &&
        kind != Event::MaskedWrite)
      continue;
    const TorchCall call = *TorchCall::of(use.stmt);
    Diagnosis &diagnosis =
        found.emplace_back(isSized                    ? describeSized(program, use, call)
                           : kind == Event::DataShape ? describeListed(program, use, call)
                                                      : describeMasked(program, use, call));
    if (!isSized)
      diagnosis.finding.fix = maskInPlace(program, use);
    diagnosis.behaviourOn = inSituation(Situation::DataDependentShape);
  }
}

} // namespace tidy::cxx
