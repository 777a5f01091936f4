#pragma once

namespace at::cuda {
struct CUDAGraph {
  CUDAGraph();
  void capture_begin();
  void capture_end();
  void replay();
};
} // namespace at::cuda
