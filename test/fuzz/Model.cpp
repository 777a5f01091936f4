// Reads a model, analyses it, applies every rule for every target, and writes it again.

#include "checks/graph/Checks.h"
#include "lint/report/Report.h"
#include "onnx_import/ModelFile.h"
#include "passes/graph/ShapeAnalysis.h"
#include "test/fuzz/Scratch.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { // NOLINT(*-naming)
  using namespace tidy;
  static const Scratch binary("onnx");
  static const Scratch text("onnxtxt");
  static const std::vector<Target> targets = llvm::cantFail(loadTargets(everyTarget.str()));

  const bool isText = size > 0 && data[0] == '<';
  auto file =
      llvm::expectedToOptional(ModelFile::open((isText ? text : binary).holding(data, size)));
  if (!file)
    return 0;
  llvm::consumeError(file->write(llvm::nulls()));
  Pins pins;
  if (auto analysis = llvm::expectedToOptional(ShapeAnalysis::run(*file, pins))) {
    Report report;
    Reporter reporter(targets, report.files.emplace_back());
    checkGraph(**analysis, reporter);
    writeJson(report, llvm::nulls());
  }
  return 0;
}
