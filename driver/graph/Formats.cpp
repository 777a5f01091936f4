#include "driver/graph/Formats.h"

#include "lint/support/Text.h"
#include "onnx_import/ModelFile.h"
#include "pt2_import/Pt2File.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

template <typename File>
llvm::Expected<std::unique_ptr<ImportedModel>> openAs(llvm::StringRef path) {
  llvm::Expected<File> file = File::open(path);
  if (!file)
    return file.takeError();
  return std::make_unique<File>(std::move(*file));
}

} // namespace

bool hasModelExtension(llvm::StringRef path) {
  return ModelFile::hasExtension(path) || Pt2File::hasExtension(path);
}

llvm::Expected<std::unique_ptr<ImportedModel>> openModel(llvm::StringRef path) {
  return Pt2File::hasExtension(path) ? openAs<Pt2File>(path) : openAs<ModelFile>(path);
}

llvm::Error requireRewritable(llvm::StringRef path) {
  if (!Pt2File::hasExtension(path))
    return llvm::Error::success();
  return makeError("`fix` takes ONNX, and this is an archive of `torch.export`; convert it with "
                   "`torch.onnx.export(torch.export.load(ARCHIVE), f=\"model.onnx\")`, or run "
                   "`tensor-tidy check --fix` on the Python that it came from");
}

std::vector<std::string> missingWeightFiles(const ImportedModel &model, llvm::StringRef path) {
  std::vector<std::string> names;
  if (!Pt2File::hasExtension(path))
    for (const std::string &file : static_cast<const ModelFile &>(model).weightFiles())
      if (!llvm::sys::fs::exists(file))
        names.push_back(llvm::sys::path::filename(file).str());
  return names;
}

} // namespace tidy
