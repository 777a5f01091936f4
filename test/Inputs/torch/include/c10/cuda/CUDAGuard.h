#pragma once
#include <c10/Core.h>

namespace c10::cuda {
struct CUDAStream {
  operator Stream() const;
  void synchronize() const;
  void *stream() const;
};
struct CUDAGuard {
  explicit CUDAGuard(DeviceIndex device_index);
  explicit CUDAGuard(Device device);
};
struct CUDAStreamGuard {
  explicit CUDAStreamGuard(Stream stream);
};
CUDAStream getCurrentCUDAStream(DeviceIndex device_index = -1);
CUDAStream getStreamFromPool(bool isHighPriority = false, DeviceIndex device = -1);
} // namespace c10::cuda
namespace at::cuda {
using namespace c10::cuda;
}
