#include "driver/Console.h"
#include "driver/IdleSettings.h"
#include "driver/Inputs.h"
#include "driver/graph/Formats.h"
#include "passes/graph/ShapeAnalysis.h"
#include "tools/common/ShapeReport.h"
#include "tools/tensor-tidy/Commands.h"

namespace tidy {

llvm::Expected<ExitCode> runShapes(Options &options) {
  const std::string &path = options.paths.front();
  auto inFile = [&](llvm::Error error) {
    return makeError("{}: {}", path, llvm::toString(std::move(error)));
  };
  auto file = openModel(path);
  if (!file)
    return inFile(file.takeError());
  noteMisplacedSettings(path, options);
  auto configuration = configurationFor(path, options);
  if (!configuration)
    return configuration.takeError();
  Pins pins = pinsFor(**configuration, options.pins);
  auto analysis = ShapeAnalysis::run(**file, pins);
  if (!analysis)
    return inFile(analysis.takeError());
  if (llvm::Error error = pins.requireAllUsed())
    return error;

  if (llvm::Error error = writeReport(options, [&](llvm::raw_ostream &out) {
        if (options.format == "json")
          writeShapesJson(**analysis, out);
        else
          writeShapesText(**analysis, out);
      }))
    return error;
  for (Defect defect : (*analysis)->defects)
    printError(options,
               fmt::format("{}: invalid-model: {}{}", path, defect.message,
                           defect.node ? fmt::format(" (node `{}`)", defect.node.getLabel()) : ""));
  return (*analysis)->defects.empty() ? ExitCode::Clean : ExitCode::Findings;
}

} // namespace tidy
