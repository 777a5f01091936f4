// The commands of `tensor-tidy`, apart from the parsing of their arguments.
#pragma once

#include "driver/Options.h"

namespace tidy {

enum class ExitCode : uint8_t { Clean = 0, Findings = 1, Failed = 2, Refused = 3 };

struct Report;
ExitCode exitCodeOf(const Report &report);

/// An error means that the call was wrong, and that nothing was reported.
llvm::Expected<ExitCode> runCheck(Options &options);
llvm::Expected<ExitCode> runFix(Options &options);
llvm::Expected<ExitCode> runShapes(Options &options);
llvm::Expected<ExitCode> runAdvise(Options &options);
llvm::Expected<ExitCode> runTargets(Options &options);
llvm::Expected<ExitCode> runInit(Options &options);
llvm::Expected<ExitCode> runRule(Options &options);
llvm::Expected<ExitCode> runServer(Options &options);

} // namespace tidy
