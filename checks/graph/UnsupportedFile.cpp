#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"

namespace tidy {
namespace {

/// `wording` has a place for the limit.
void reportOverLimit(const Finding &finding, int64_t amount,
                     std::optional<FileLimit> Stack::*member, llvm::StringRef wording,
                     Reporter &reporter) {
  reporter.report(finding, [&](const Target &target) {
    const std::optional<FileLimit> &limit = *target.stack.*member;
    if (!limit || amount <= limit->most)
      return Behaviour();
    return Behaviour{Effect::Refuses,
                     fmt::format("{} loads {}", target.stack->release(),
                                 fmt::format(fmt::runtime(wording), limit->most)),
                     limit->source};
  });
}

} // namespace

void checkUnsupportedFile(const ShapeAnalysis &analysis, Reporter &reporter) {
  constexpr llvm::StringRef rule = "unsupported-file";
  Finding size = findingAt(
      rule, {},
      fmt::format("the model's file, of {} bytes, is too large to load", analysis.fileBytes));
  size.subject = "file size";
  size.help = "keep the weights in a file of their own, with `onnx.save(model, path, "
              "save_as_external_data=True)`";
  reportOverLimit(size, static_cast<int64_t>(analysis.fileBytes), &Stack::maxFileBytes,
                  "files of up to {} bytes", reporter);

  Finding version = findingAt(
      rule, {}, fmt::format("the model's IR version, {}, is too new to load", analysis.irVersion));
  version.subject = "IR version";
  version.help = "`onnx` writes its newest version unless told otherwise; if the model uses "
                 "nothing that came later, "
                 "set `model.ir_version` to one that the target loads";
  reportOverLimit(version, analysis.irVersion, &Stack::maxIrVersion, "IR versions up to {}",
                  reporter);
}

} // namespace tidy
