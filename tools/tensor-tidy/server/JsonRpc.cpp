#include "tools/tensor-tidy/server/JsonRpc.h"

#include "lint/support/Json.h"
#include "lint/support/Text.h"

#include <cmath>

namespace tidy {
namespace {

using mlir::lsp::ErrorCode;

/// Room for the largest script that is checked, with every character escaped.
constexpr size_t maxMessageBytes = 64'000'000;

/// Only the end of a long line is kept, since only that may be a header.
std::optional<std::string> readHeaderLine() {
  constexpr size_t kept = 1024;
  std::string line;
  for (int c = std::getchar(); c != '\n'; c = std::getchar()) {
    if (c == EOF)
      return std::nullopt;
    if (line.size() == 2 * kept)
      line.erase(0, kept);
    line += static_cast<char>(c);
  }
  return line;
}

class RpcSession {
public:
  RpcSession(mlir::lsp::JSONTransport &transport, mlir::lsp::MessageHandler &handler)
      : transport(transport), handler(handler) {}

  bool run() {
    while (!hasExited)
      if (const std::optional<std::string> body = readBody())
        handle(*body);
      else
        break;
    return isShutDown;
  }

private:
  /// Null at the end of the input.
  std::optional<std::string> readBody() {
    std::optional<size_t> length;
    bool hasHeaders = false;
    while (const std::optional<std::string> read = readHeaderLine()) {
      const llvm::StringRef line = llvm::StringRef(*read).trim();
      // After a message with no length, the next header follows that body on the same line.
      const llvm::StringRef field = "content-length:";
      if (const size_t start = line.rfind_insensitive(field); start != llvm::StringRef::npos) {
        size_t number = 0;
        const bool isBad = line.substr(start + field.size()).ltrim().getAsInteger(10, number);
        length = isBad || number > maxMessageBytes ? std::nullopt : std::optional(number);
      } else if (line.empty() && length) {
        std::string body(*length, '\0');
        return std::fread(body.data(), 1, *length, stdin) == *length ? std::optional(body)
                                                                     : std::nullopt;
      } else if (line.empty() && hasHeaders) {
        refuse(nullptr, ErrorCode::ParseError,
               fmt::format("a message needs a `Content-Length` of at most {}", maxMessageBytes));
      }
      hasHeaders = !line.empty();
    }
    return std::nullopt;
  }

  void handle(llvm::StringRef body) {
    llvm::Expected<llvm::json::Value> parsed = parseJson(body);
    if (!parsed)
      return refuse(nullptr, ErrorCode::ParseError, llvm::toString(parsed.takeError()));
    llvm::json::Object *message = parsed->getAsObject();
    if (!message)
      return refuse(nullptr, ErrorCode::InvalidRequest,
                    "a message must be one object; this protocol has no batches");
    const std::optional<llvm::StringRef> method = message->getString("method");
    // The server asks only that files be watched, and does the same whatever the answer.
    if (!message->get("method") && (message->get("result") || message->get("error")))
      return;
    const llvm::json::Value *id = message->get("id");
    if (id && !id->getAsString() && !id->getAsNull() &&
        !std::isfinite(id->getAsNumber().value_or(NAN)))
      return refuse(nullptr, ErrorCode::InvalidRequest, "`id` must be a string or a number");
    if (message->getString("jsonrpc") != "2.0" || !method)
      return refuse(id ? *id : nullptr, ErrorCode::InvalidRequest,
                    R"(a message needs `"jsonrpc": "2.0"`, and a string as its `method`)");
    llvm::json::Value params =
        message->get("params") ? std::move(*message->get("params")) : nullptr;
    if (id)
      call(*method, std::move(params), *id);
    else if (*method == "exit")
      hasExited = true;
    else if (isInitialised && !isShutDown)
      handler.onNotify(*method, std::move(params));
  }

  void call(llvm::StringRef method, llvm::json::Value params, const llvm::json::Value &id) {
    if (isShutDown)
      return refuse(id, ErrorCode::InvalidRequest, "only `exit` may follow `shutdown`");
    if (method == "initialize" && std::exchange(isInitialised, true))
      return refuse(id, ErrorCode::InvalidRequest, "`initialize` may come only once");
    if (!isInitialised)
      return refuse(id, ErrorCode::ServerNotInitialized, "`initialize` must come first");
    isShutDown = method == "shutdown";
    if (isShutDown)
      transport.reply(id, llvm::json::Value(nullptr));
    else
      handler.onCall(method, std::move(params), id);
  }

  void refuse(llvm::json::Value id, ErrorCode code, const std::string &why) {
    transport.reply(std::move(id), llvm::make_error<mlir::lsp::LSPError>(why, code));
  }

  mlir::lsp::JSONTransport &transport;
  mlir::lsp::MessageHandler &handler;
  bool isInitialised = false;
  bool isShutDown = false;
  bool hasExited = false;
};

} // namespace

bool serveMessages(mlir::lsp::JSONTransport &transport, mlir::lsp::MessageHandler &handler) {
  return RpcSession(transport, handler).run();
}

} // namespace tidy
