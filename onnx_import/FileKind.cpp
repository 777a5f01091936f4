#include "onnx_import/FileKind.h"

#include "lint/support/Files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy {

std::optional<llvm::StringRef> explainForeignFile(llvm::StringRef bytes) {
  llvm::StringRef head = bytes.take_front(512);
  llvm::StringRef text = head;
  text.consume_front("\xEF\xBB\xBF");
  text = text.ltrim();

  if (bytes.empty())
    return "the file is empty";
  if (text.starts_with(lfsPointerStart))
    return "this is a Git LFS pointer, not the model; run `git lfs pull`";
  bool isZip = head.starts_with("PK\x03\x04");
  bool isPickle = head.size() > 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
  if (isZip && (head.contains("/data/weights/") || head.contains("/data/constants/")))
    return "this looks like an archive of `torch.export.save`; give the file the extension .pt2";
  if (isPickle || (isZip && (head.contains(".pkl") || head.contains("/data/"))))
    return "this is a PyTorch checkpoint or another pickle, not ONNX; load it and call "
           "`torch.onnx.export`";
  if (isZip || head.starts_with("\x1F\x8B"))
    return "this is a zip or gzip archive (a PyTorch or Keras checkpoint, perhaps), not ONNX; "
           "unpack or export it";
  if (head.substr(6).starts_with(llvm::StringRef("\0\0{\"", 4)))
    return "this is a safetensors file, which holds weights but no graph; export the model to ONNX";
  if (head.starts_with("GGUF"))
    return "this is a GGUF file, not ONNX; export the original model to ONNX";
  if (head.starts_with("\x89HDF"))
    return "this is an HDF5 (Keras) file, not ONNX; convert it with tf2onnx";
  if (head.substr(4).starts_with("TFL3"))
    return "this is a TensorFlow Lite model, not ONNX; convert it with tf2onnx";
  if (head.substr(4).starts_with("ORTM"))
    return "this is in ONNX Runtime's own .ort format; check the .onnx file that it came from";
  if (text.starts_with_insensitive("<!doctype") || text.starts_with_insensitive("<html"))
    return "this is an HTML page, not ONNX; a download probably saved a login or error page";
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF"))
    return "this is UTF-16 text; save it as UTF-8";
  return std::nullopt;
}

std::optional<llvm::StringRef> explainTextFile(llvm::StringRef bytes) {
  llvm::StringRef head = bytes.take_front(512);
  if (head.contains("<") && head.contains("ir_version"))
    return "this is ONNX's text syntax; give the file the extension .onnxtxt";
  if (llvm::all_of(head, [](char c) { return llvm::isPrint(c) || llvm::isSpace(c) || (c & 0x80); }))
    return "this is a text file, not an ONNX model";
  return std::nullopt;
}

} // namespace tidy
