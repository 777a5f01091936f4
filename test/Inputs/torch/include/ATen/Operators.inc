// The operators that are both a free function and a method of Tensor. The includer defines
// STANDIN_OP(result, name, parameters after `self`) and STANDIN_IN_PLACE(name, the same).

#define STANDIN_MUTABLE(name, ...)                                                                 \
  STANDIN_OP(Tensor, name, __VA_ARGS__);                                                           \
  STANDIN_IN_PLACE(name##_, __VA_ARGS__)
#define STANDIN_BINARY(name)                                                                       \
  STANDIN_MUTABLE(name, const Tensor &other);                                                      \
  STANDIN_MUTABLE(name, const Scalar &other)
#define STANDIN_PAIR std::tuple<Tensor, Tensor>
#define STANDIN_DTYPE std::optional<ScalarType> dtype = std::nullopt

// Elementwise.
STANDIN_MUTABLE(abs);
STANDIN_MUTABLE(acos);
STANDIN_MUTABLE(asin);
STANDIN_MUTABLE(bitwise_not);
STANDIN_MUTABLE(ceil);
STANDIN_MUTABLE(cos);
STANDIN_MUTABLE(detach);
STANDIN_MUTABLE(erf);
STANDIN_MUTABLE(exp);
STANDIN_MUTABLE(floor);
STANDIN_MUTABLE(log);
STANDIN_MUTABLE(log10);
STANDIN_MUTABLE(log1p);
STANDIN_MUTABLE(log2);
STANDIN_MUTABLE(logical_not);
STANDIN_MUTABLE(neg);
STANDIN_MUTABLE(reciprocal);
STANDIN_MUTABLE(relu);
STANDIN_MUTABLE(round);
STANDIN_MUTABLE(rsqrt);
STANDIN_MUTABLE(sigmoid);
STANDIN_MUTABLE(sign);
STANDIN_MUTABLE(sin);
STANDIN_MUTABLE(sqrt);
STANDIN_MUTABLE(square);
STANDIN_MUTABLE(tanh);
STANDIN_BINARY(bitwise_and);
STANDIN_BINARY(bitwise_or);
STANDIN_BINARY(bitwise_xor);
STANDIN_BINARY(div);
STANDIN_BINARY(eq);
STANDIN_BINARY(ge);
STANDIN_BINARY(gt);
STANDIN_BINARY(le);
STANDIN_BINARY(lt);
STANDIN_BINARY(mul);
STANDIN_BINARY(ne);
STANDIN_BINARY(remainder);
STANDIN_MUTABLE(add, const Tensor &other, const Scalar &alpha = 1);
STANDIN_MUTABLE(sub, const Tensor &other, const Scalar &alpha = 1);
STANDIN_MUTABLE(add, const Scalar &other, const Scalar &alpha = 1);
STANDIN_MUTABLE(sub, const Scalar &other, const Scalar &alpha = 1);
STANDIN_MUTABLE(pow, const Tensor &exponent);
STANDIN_MUTABLE(pow, const Scalar &exponent);
STANDIN_MUTABLE(clamp, const std::optional<Scalar> &min,
                const std::optional<Scalar> &max = std::nullopt);
STANDIN_MUTABLE(clamp, const std::optional<Tensor> &min = {},
                const std::optional<Tensor> &max = {});
STANDIN_MUTABLE(clamp_min, const Scalar &min);
STANDIN_MUTABLE(clamp_min, const Tensor &min);
STANDIN_MUTABLE(clamp_max, const Scalar &max);
STANDIN_MUTABLE(clamp_max, const Tensor &max);
STANDIN_MUTABLE(logical_and, const Tensor &other);
STANDIN_MUTABLE(logical_or, const Tensor &other);
STANDIN_MUTABLE(logical_xor, const Tensor &other);
STANDIN_MUTABLE(nan_to_num, std::optional<double> nan = std::nullopt,
                std::optional<double> posinf = std::nullopt,
                std::optional<double> neginf = std::nullopt);
STANDIN_MUTABLE(masked_fill, const Tensor &mask, const Scalar &value);
STANDIN_MUTABLE(masked_fill, const Tensor &mask, const Tensor &value);
STANDIN_OP(Tensor, isfinite);
STANDIN_OP(Tensor, isinf);
STANDIN_OP(Tensor, isnan);
STANDIN_OP(Tensor, max, const Tensor &other);
STANDIN_OP(Tensor, maximum, const Tensor &other);
STANDIN_OP(Tensor, min, const Tensor &other);
STANDIN_OP(Tensor, minimum, const Tensor &other);
STANDIN_OP(Tensor, isclose, const Tensor &other, double rtol = 1e-05, double atol = 1e-08,
           bool equal_nan = false);

// Reductions and scans.
STANDIN_OP(Tensor, all);
STANDIN_OP(Tensor, any);
STANDIN_OP(Tensor, max);
STANDIN_OP(Tensor, median);
STANDIN_OP(Tensor, min);
STANDIN_OP(Tensor, all, int64_t dim, bool keepdim = false);
STANDIN_OP(Tensor, any, int64_t dim, bool keepdim = false);
STANDIN_OP(STANDIN_PAIR, max, int64_t dim, bool keepdim = false);
STANDIN_OP(STANDIN_PAIR, median, int64_t dim, bool keepdim = false);
STANDIN_OP(STANDIN_PAIR, min, int64_t dim, bool keepdim = false);
STANDIN_OP(Tensor, mean, STANDIN_DTYPE);
STANDIN_OP(Tensor, prod, STANDIN_DTYPE);
STANDIN_OP(Tensor, sum, STANDIN_DTYPE);
STANDIN_OP(Tensor, mean, OptionalIntArrayRef dim, bool keepdim = false, STANDIN_DTYPE);
STANDIN_OP(Tensor, sum, OptionalIntArrayRef dim, bool keepdim = false, STANDIN_DTYPE);
STANDIN_OP(Tensor, prod, int64_t dim, bool keepdim = false, STANDIN_DTYPE);
STANDIN_OP(Tensor, amax, IntArrayRef dim = {}, bool keepdim = false);
STANDIN_OP(Tensor, amin, IntArrayRef dim = {}, bool keepdim = false);
STANDIN_OP(Tensor, argmax, std::optional<int64_t> dim = std::nullopt, bool keepdim = false);
STANDIN_OP(Tensor, argmin, std::optional<int64_t> dim = std::nullopt, bool keepdim = false);
STANDIN_OP(Tensor, norm, const Scalar &p = 2);
STANDIN_OP(Tensor, norm, const std::optional<Scalar> &p, IntArrayRef dim, bool keepdim = false);
STANDIN_OP(Tensor, std, bool unbiased);
STANDIN_OP(Tensor, var, bool unbiased);
STANDIN_OP(Tensor, std, OptionalIntArrayRef dim, bool unbiased, bool keepdim = false);
STANDIN_OP(Tensor, var, OptionalIntArrayRef dim, bool unbiased, bool keepdim = false);
STANDIN_OP(Tensor, std, OptionalIntArrayRef dim = std::nullopt,
           const std::optional<Scalar> &correction = std::nullopt, bool keepdim = false);
STANDIN_OP(Tensor, var, OptionalIntArrayRef dim = std::nullopt,
           const std::optional<Scalar> &correction = std::nullopt, bool keepdim = false);
STANDIN_OP(Tensor, logsumexp, IntArrayRef dim, bool keepdim = false);
STANDIN_OP(Tensor, count_nonzero, IntArrayRef dim);
STANDIN_OP(Tensor, count_nonzero, std::optional<int64_t> dim = std::nullopt);
STANDIN_OP(Tensor, cumprod, int64_t dim, STANDIN_DTYPE);
STANDIN_OP(Tensor, cumsum, int64_t dim, STANDIN_DTYPE);
STANDIN_OP(Tensor, log_softmax, int64_t dim, STANDIN_DTYPE);
STANDIN_OP(Tensor, softmax, int64_t dim, STANDIN_DTYPE);
STANDIN_OP(STANDIN_PAIR, topk, int64_t k, int64_t dim = -1, bool largest = true,
           bool sorted = true);
STANDIN_OP(STANDIN_PAIR, sort, int64_t dim = -1, bool descending = false);
STANDIN_OP(Tensor, argsort, int64_t dim = -1, bool descending = false);

// Results on the host.
STANDIN_OP(bool, is_nonzero);
STANDIN_OP(bool, equal, const Tensor &other);
STANDIN_OP(bool, allclose, const Tensor &other, double rtol = 1e-05, double atol = 1e-08,
           bool equal_nan = false);

// Sizes that can depend on data, and their static forms.
STANDIN_OP(Tensor, argwhere);
STANDIN_OP(Tensor, nonzero);
STANDIN_OP(std::vector<Tensor>, nonzero_numpy);
STANDIN_OP(Tensor, nonzero_static, int64_t size, int64_t fill_value = -1);
STANDIN_OP(Tensor, masked_select, const Tensor &mask);
STANDIN_OP(Tensor, bincount, const std::optional<Tensor> &weights = {}, int64_t minlength = 0);
STANDIN_OP(Tensor, repeat_interleave, const Tensor &repeats,
           std::optional<int64_t> dim = std::nullopt,
           std::optional<int64_t> output_size = std::nullopt);
STANDIN_OP(Tensor, repeat_interleave, int64_t repeats, std::optional<int64_t> dim = std::nullopt,
           std::optional<int64_t> output_size = std::nullopt);
STANDIN_OP(std::vector<Tensor>, tensor_split, int64_t sections, int64_t dim = 0);
STANDIN_OP(std::vector<Tensor>, tensor_split, IntArrayRef indices, int64_t dim = 0);
STANDIN_OP(std::vector<Tensor>, tensor_split, const Tensor &tensor_indices_or_sections,
           int64_t dim = 0);

// Views, copies and indexing.
STANDIN_OP(Tensor, clone, std::optional<MemoryFormat> memory_format = std::nullopt);
STANDIN_MUTABLE(squeeze);
STANDIN_MUTABLE(t);
STANDIN_MUTABLE(squeeze, int64_t dim);
STANDIN_MUTABLE(unsqueeze, int64_t dim);
STANDIN_MUTABLE(transpose, int64_t dim0, int64_t dim1);
STANDIN_MUTABLE(tril, int64_t diagonal = 0);
STANDIN_MUTABLE(triu, int64_t diagonal = 0);
STANDIN_OP(Tensor, flatten, int64_t start_dim = 0, int64_t end_dim = -1);
STANDIN_OP(Tensor, reshape, IntArrayRef shape);
STANDIN_OP(Tensor, flip, IntArrayRef dims);
STANDIN_OP(Tensor, permute, IntArrayRef dims);
STANDIN_OP(Tensor, roll, IntArrayRef shifts, IntArrayRef dims = {});
STANDIN_OP(Tensor, narrow, int64_t dim, int64_t start, int64_t length);
STANDIN_OP(Tensor, narrow, int64_t dim, const Tensor &start, int64_t length);
STANDIN_OP(Tensor, slice, int64_t dim = 0, std::optional<int64_t> start = std::nullopt,
           std::optional<int64_t> end = std::nullopt, int64_t step = 1);
STANDIN_OP(Tensor, select, int64_t dim, int64_t index);
STANDIN_OP(std::vector<Tensor>, split, int64_t split_size, int64_t dim = 0);
STANDIN_OP(std::vector<Tensor>, split, IntArrayRef split_size, int64_t dim = 0);
STANDIN_OP(std::vector<Tensor>, chunk, int64_t chunks, int64_t dim = 0);
STANDIN_OP(std::vector<Tensor>, unbind, int64_t dim = 0);
STANDIN_OP(Tensor, gather, int64_t dim, const Tensor &index, bool sparse_grad = false);
STANDIN_OP(Tensor, index, const c10::List<std::optional<Tensor>> &indices);
STANDIN_OP(Tensor, index_select, int64_t dim, const Tensor &index);
STANDIN_MUTABLE(index_put, const c10::List<std::optional<Tensor>> &indices, const Tensor &values,
                bool accumulate = false);
STANDIN_MUTABLE(index_copy, int64_t dim, const Tensor &index, const Tensor &source);
STANDIN_MUTABLE(index_add, int64_t dim, const Tensor &index, const Tensor &source,
                const Scalar &alpha = 1);
STANDIN_MUTABLE(scatter, int64_t dim, const Tensor &index, const Tensor &src);
STANDIN_MUTABLE(scatter_add, int64_t dim, const Tensor &index, const Tensor &src);
STANDIN_MUTABLE(scatter, int64_t dim, const Tensor &index, const Scalar &value);

// Linear algebra and sampling.
STANDIN_OP(Tensor, det);
STANDIN_OP(Tensor, inverse);
STANDIN_OP(Tensor, trace);
STANDIN_OP(Tensor, diag, int64_t diagonal = 0);
STANDIN_OP(Tensor, dot, const Tensor &tensor);
STANDIN_OP(Tensor, matmul, const Tensor &other);
STANDIN_OP(Tensor, bmm, const Tensor &mat2);
STANDIN_OP(Tensor, mm, const Tensor &mat2);
STANDIN_OP(Tensor, mv, const Tensor &vec);
STANDIN_OP(Tensor, bernoulli, std::optional<Generator> generator = std::nullopt);
STANDIN_OP(Tensor, multinomial, int64_t num_samples, bool replacement = false,
           std::optional<Generator> generator = std::nullopt);

#undef STANDIN_BINARY
#undef STANDIN_DTYPE
#undef STANDIN_IN_PLACE
#undef STANDIN_MUTABLE
#undef STANDIN_OP
#undef STANDIN_PAIR
