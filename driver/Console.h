// Where reports and errors go.
#pragma once

#include "driver/Options.h"

#include "llvm/Support/raw_ostream.h"

namespace tidy {

/// Whether the report goes to standard output, by whatever name.
bool reportsToConsole(const Options &options);

/// Writes to standard output, or to the file that `-o` names, which appears whole or not at all.
llvm::Error writeReport(const Options &options,
                        llvm::function_ref<void(llvm::raw_ostream &)> write);

void printError(const Options &options, llvm::StringRef message);
void printNote(const Options &options, llvm::StringRef message);

} // namespace tidy
