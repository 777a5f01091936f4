// The rules for Python scripts and notebooks.
#pragma once

#include "lint/settings/Settings.h"
#include "passes/python/Document.h"

namespace tidy::python {

/// The findings of every rule that no `# noqa` covers, in the order of the text. A file that cannot
/// be parsed gets an error.
FileReport checkFile(llvm::StringRef path, llvm::StringRef bytes,
                     const Configuration &configuration, Provider provider = Provider::File);

} // namespace tidy::python
