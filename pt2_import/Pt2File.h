// An archive that `torch.export.save` wrote. Only its program is read: never a weight or a pickle.
#pragma once

#include "graph_ir/ImportedModel.h"

namespace tidy {

class Pt2File final : public ImportedModel {
public:
  static llvm::Expected<Pt2File> open(llvm::StringRef path);
  /// From the JSON that an archive holds.
  static llvm::Expected<Pt2File> ofProgram(llvm::StringRef json);

  static bool hasExtension(llvm::StringRef path) { return path.ends_with_insensitive(".pt2"); }

  llvm::Expected<TensorValues> read(ir::TensorAttr tensor) const override;
  std::optional<WeightFault> findFault(ir::TensorAttr tensor, Scrutiny scrutiny) const override;
  llvm::Expected<size_t> countZeros(ir::TensorAttr tensor,
                                    llvm::ArrayRef<std::pair<size_t, size_t>> runs) const override;

private:
  Pt2File() = default;
};

} // namespace tidy
