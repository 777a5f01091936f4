// Reads an archive of `torch.export`, or the JSON of one, and applies every rule for every target.

#include "checks/graph/Checks.h"
#include "lint/report/Report.h"
#include "passes/graph/cost/Measure.h"
#include "pt2_import/Pt2File.h"
#include "test/fuzz/Scratch.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { // NOLINT(*-naming)
  using namespace tidy;
  static const Scratch archive("pt2");
  static const std::vector<Target> targets = llvm::cantFail(loadTargets(everyTarget.str()));

  // An entry's checksum would stop nearly every change to the program within it.
  const llvm::StringRef bytes(reinterpret_cast<const char *>(data), size);
  auto file =
      llvm::expectedToOptional(bytes.starts_with("{") ? Pt2File::ofProgram(bytes)
                                                      : Pt2File::open(archive.holding(data, size)));
  if (!file)
    return 0;
  Pins pins;
  if (auto analysis = llvm::expectedToOptional(ShapeAnalysis::run(*file, pins))) {
    Report report;
    Reporter reporter(targets, report.files.emplace_back());
    checkGraph(**analysis, reporter);
    checkWorkload(**analysis, reporter);
    writeJson(report, llvm::nulls());
  }
  return 0;
}
