// The stand-in's datasets, transforms and loaders. Include <torch/torch.h>, not this.
#pragma once

namespace torch::data {

template <typename Data = Tensor, typename Target = Tensor>
struct Example {
  Example();
  Example(Data data, Target target);
  Data data;
  Target target;
};

namespace transforms {
template <typename InputBatch, typename OutputBatch>
class BatchTransform {
public:
  using OutputBatchType = OutputBatch;
  virtual ~BatchTransform();
  virtual OutputBatch apply_batch(InputBatch input_batch) = 0;
};

template <typename Input, typename Output>
class Transform : public BatchTransform<std::vector<Input>, std::vector<Output>> {
public:
  virtual Output apply(Input input) = 0;
  std::vector<Output> apply_batch(std::vector<Input> input_batch) override;
};

template <typename Target = Tensor>
class TensorTransform : public Transform<Example<Tensor, Target>, Example<Tensor, Target>> {
public:
  virtual Tensor operator()(Tensor input) = 0;
  Example<Tensor, Target> apply(Example<Tensor, Target> input) override;
};

template <typename Target = Tensor>
struct Normalize : TensorTransform<Target> {
  Normalize(ArrayRef<double> mean, ArrayRef<double> stddev);
  Tensor operator()(Tensor input) override;
};

template <typename T, typename BatchType = std::vector<T>>
using Collation = BatchTransform<BatchType, T>;

template <typename T = Example<>>
struct Stack : Collation<T> {
  T apply_batch(std::vector<T> examples) override;
};
} // namespace transforms

namespace datasets {
template <typename SourceDataset, typename AppliedTransform>
class MapDataset;

template <typename Self, typename Batch = std::vector<Example<>>,
          typename BatchRequest = ArrayRef<size_t>>
class BatchDataset {
public:
  using BatchType = Batch;
  virtual ~BatchDataset();
  virtual Batch get_batch(BatchRequest request) = 0;
  virtual std::optional<size_t> size() const = 0;
  template <typename TransformType>
  MapDataset<Self, TransformType> map(TransformType transform);
};

template <typename Self, typename SingleExample = Example<>>
class Dataset : public BatchDataset<Self, std::vector<SingleExample>> {
public:
  using ExampleType = SingleExample;
  virtual ExampleType get(size_t index) = 0;
  std::vector<ExampleType> get_batch(ArrayRef<size_t> indices) override;
};

template <typename SourceDataset, typename AppliedTransform>
class MapDataset : public BatchDataset<MapDataset<SourceDataset, AppliedTransform>,
                                       typename AppliedTransform::OutputBatchType> {
public:
  typename AppliedTransform::OutputBatchType get_batch(ArrayRef<size_t> indices) override;
  std::optional<size_t> size() const noexcept override;
};

class MNIST : public Dataset<MNIST> {
public:
  enum class Mode { kTrain, kTest };
  explicit MNIST(const std::string &root, Mode mode = Mode::kTrain);
  Example<> get(size_t index) override;
  std::optional<size_t> size() const override;
};
} // namespace datasets
using datasets::BatchDataset;
using datasets::Dataset;

namespace samplers {
class RandomSampler {
public:
  explicit RandomSampler(int64_t size, Dtype index_dtype = kInt64);
};
class SequentialSampler {
public:
  explicit SequentialSampler(size_t size);
};
} // namespace samplers

struct DataLoaderOptions {
  DataLoaderOptions() = default;
  DataLoaderOptions(size_t batch_size);
  TORCH_ARG(size_t, batch_size);
  TORCH_ARG(size_t, workers);
  TORCH_ARG(bool, drop_last);
};

template <typename Batch>
class Iterator {
public:
  Iterator &operator++();
  Batch &operator*();
  Batch *operator->();
  bool operator==(const Iterator &other) const;
  bool operator!=(const Iterator &other) const;
};

template <typename Dataset, typename Batch, typename BatchRequest>
class DataLoaderBase {
public:
  Iterator<Batch> begin();
  Iterator<Batch> end();
};

template <typename Dataset, typename Sampler>
class StatelessDataLoader
    : public DataLoaderBase<Dataset, typename Dataset::BatchType, std::vector<size_t>> {};

template <typename Dataset, typename Sampler>
std::unique_ptr<StatelessDataLoader<Dataset, Sampler>>
make_data_loader(Dataset dataset, Sampler sampler, DataLoaderOptions options);
template <typename Sampler = samplers::RandomSampler, typename Dataset>
std::unique_ptr<StatelessDataLoader<Dataset, Sampler>>
make_data_loader(Dataset dataset, DataLoaderOptions options = DataLoaderOptions());

} // namespace torch::data
