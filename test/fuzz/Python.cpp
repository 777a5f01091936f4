// Checks the input as a script and as a notebook, and applies the fixes.

#include "driver/source/Project.h"
#include "fixits/text/EditedText.h"
#include "lint/support/Threads.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { // NOLINT(*-naming)
  using namespace tidy;
  static const Configuration configuration =
      llvm::cantFail(Configuration::of({.targets = {"tpu-v5e"}}));
  const llvm::StringRef bytes(reinterpret_cast<const char *>(data), size);
  EditSet edits;
  inParallel(1, source::stackBytes, [&](size_t) {
    const std::string path = bytes.starts_with("{") ? "/project/a.ipynb" : "/project/a.py";
    Project project("/project", &configuration, /*usesCache=*/false);
    project.set(path, {.bytes = bytes.str()});
    project.solve(path);
    const FileReport report = project.reportOn(path, configuration).value_or(FileReport());
    for (const Finding &finding : report.findings)
      edits.add(finding.fix.edits);
  });
  edits.applyTo(bytes);
  return 0;
}
