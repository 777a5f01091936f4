// Calls a padded model with ONNX Runtime, and prints the mean of one sequence.
//
//   tensor-tidy fix mean_pool.onnxtxt --pad batch=2 --pad seq=8 -o padded.onnx
//   example-run-padded padded.onnx

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <vector>

int main(int argc, char *argv[]) try {
  if (argc != 2)
    throw std::runtime_error("usage: example-run-padded MODEL");
  Ort::Env environment;
  environment.DisableTelemetryEvents();
  Ort::Session session(environment, argv[1], Ort::SessionOptions());

  constexpr int64_t width = 4;
  const std::array<float, 3 * width> rows = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  int32_t batchLength = 1;
  int32_t seqLength = rows.size() / width;

  // The input's fixed shape holds the bounds.
  const auto shape = session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  if (shape.size() != 3 || shape[0] < batchLength || shape[1] < seqLength || shape[2] != width)
    throw std::runtime_error("the model is not padded, or the sequence does not fit its bounds");

  // Real data comes first along each axis, so sequence i would start at i * shape[1] * width.
  std::vector<float> x(shape[0] * shape[1] * width);
  std::ranges::copy(rows, x.begin());

  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const int64_t one = 1;
  const std::array names = {"x", "batch_length", "seq_length"};
  const std::array inputs = {
      Ort::Value::CreateTensor<float>(memory, x.data(), x.size(), shape.data(), shape.size()),
      Ort::Value::CreateTensor<int32_t>(memory, &batchLength, 1, &one, 1),
      Ort::Value::CreateTensor<int32_t>(memory, &seqLength, 1, &one, 1)};
  const char *output = "pooled";
  const auto results =
      session.Run(Ort::RunOptions(), names.data(), inputs.data(), inputs.size(), &output, 1);

  // The rows after the first `batchLength` are padding, and may hold anything.
  const auto *pooled = results[0].GetTensorData<float>();
  for (int64_t index = 0; index < batchLength * width; ++index)
    std::cout << pooled[index] << ((index + 1) % width == 0 ? '\n' : ' ');
  return 0;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 2;
}
