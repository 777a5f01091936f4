// Reads the messages of the Language Server Protocol. MLIR's own loop stops at the first that is
// not well formed.
#pragma once

#include "mlir/Tools/lsp-server-support/Transport.h"

namespace tidy {

/// Hands each message on standard input to `handler`, and answers any other input with an error,
/// until `exit` or the end of the input. Returns whether the editor asked for `shutdown`.
bool serveMessages(mlir::lsp::JSONTransport &transport, mlir::lsp::MessageHandler &handler);

} // namespace tidy
