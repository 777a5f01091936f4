// What the rules for C++ share: locations, quotations, and the chain from cause to effect.
#pragma once

#include "checks/cxx/Checks.h"
#include "fixits/cxx/Rewrites.h"
#include "lint/findings/UncheckedCode.h"
#include "lint/support/Text.h"
#include "passes/cxx/TorchCall.h"

namespace tidy::cxx {

void checkControlFlow(const Program &program, const Settings &settings, Diagnoses &found);
void checkDataDependentShape(const Program &program, const Settings &settings, Diagnoses &found);
void checkDynamicShape(const Program &program, const Settings &settings, Diagnoses &found);
void checkHardcodedDevice(const Program &program, const Settings &settings, Diagnoses &found);
void checkHostSync(const Program &program, const Settings &settings, Diagnoses &found);
void checkUncheckedCode(const Program &program, const Settings &settings, Diagnoses &found);
void checkUnsupportedDType(const Program &program, const Settings &settings, Diagnoses &found);
void checkUnsupportedOp(const Program &program, const Settings &settings, Diagnoses &found);

Diagnosis diagnosisAt(const Program &program, SourceRange range, std::string message);
/// At the name of a call, with the reason why it runs on every step.
Diagnosis diagnosisAt(const Program &program, const Site &site, std::string message);

/// "line 12", with the file's name if it is not the finding's.
std::string lineOf(const Program &program, const Diagnosis &diagnosis, SourceLocation place);
void addHeat(Diagnosis &diagnosis, const Program &program, const Site &site);
/// Starts the chain with the first of these origins, unless that is on the finding's own line.
void addOrigin(Diagnosis &diagnosis, const Program &program, const Origins &origins);

std::function<Behaviour(const Target &)> inSituation(Situation situation);

/// The code in backticks if it is short, else `otherwise`.
std::string quoted(const Program &program, const Expr *expr, StringRef otherwise);

} // namespace tidy::cxx
