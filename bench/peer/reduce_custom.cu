// The reduce family's cells with an operator or a mapping of their own.
#include "peer.cuh"

#include <cub/device/device_reduce.cuh>
#include <thrust/count.h>
#include <thrust/inner_product.h>
#include <thrust/iterator/zip_iterator.h>

#include <cmath>

namespace {

using Plus = cuda::std::plus<>;

template <class T> auto zipped(Call c) { return thrust::make_zip_iterator(c.in<T>(0), c.in<T>(1)); }

// Applies `Op` to the items of a pair, giving a `Result`.
template <class Result, class Op> struct OnPair {
  template <class Pair> __device__ Result operator()(Pair pair) const {
    return Op{}(cuda::std::get<0>(pair), cuda::std::get<1>(pair));
  }
};

struct OverHalf {
  __device__ int operator()(float x) const { return x > 0.5f; }
};

cudaError_t cub_count_if(Call c, size_t bytes) {
  return cub::DeviceReduce::TransformReduce(scratch, bytes, c.in<float>(), c.out<uint64_t>(), c.n,
                                            Plus{}, OverHalf{}, 0, c.batch.stream);
}

void thrust_count_if(Call c) {
  *c.out<uint64_t>() = thrust::count_if(c.policy(), c.in<float>(), c.in<float>() + c.n, OverHalf{});
}

cudaError_t cub_count_differing(Call c, size_t bytes) {
  return cub::DeviceReduce::TransformReduce(scratch, bytes, zipped<double>(c), c.out<uint64_t>(),
                                            c.n, Plus{}, OnPair<int, cuda::std::not_equal_to<>>{},
                                            0, c.batch.stream);
}

void thrust_count_differing(Call c) {
  *c.out<uint64_t>() = thrust::inner_product(c.policy(), c.in<double>(0), c.in<double>(0) + c.n,
                                             c.in<double>(1), 0, Plus{},
                                             cuda::std::not_equal_to<double>{});
}

cudaError_t cub_dot(Call c, size_t bytes) {
  return cub::DeviceReduce::TransformReduce(scratch, bytes, zipped<float>(c), c.out<float>(), c.n,
                                            Plus{}, OnPair<float, cuda::std::multiplies<>>{}, 0.0f,
                                            c.batch.stream);
}

struct alignas(16) Statistics {
  float min, max, sum, sum_of_squares;

  __device__ Statistics operator+(Statistics other) const {
    return {fminf(min, other.min), fmaxf(max, other.max), sum + other.sum,
            sum_of_squares + other.sum_of_squares};
  }
};

struct ToStatistics {
  __device__ Statistics operator()(float x) const { return {x, x, x, x * x}; }
};

// Not `Plus`, which CUB may take for the addition of numbers.
struct Combine {
  template <class T> __device__ T operator()(T a, T b) const { return a + b; }
};

cudaError_t cub_statistics(Call c, size_t bytes) {
  return cub::DeviceReduce::TransformReduce(scratch, bytes, c.in<float>(), c.out<Statistics>(), c.n,
                                            Combine{}, ToStatistics{},
                                            Statistics{INFINITY, -INFINITY, 0, 0}, c.batch.stream);
}

template <class T, int N, int ALIGN> struct alignas(ALIGN) Fields {
  T fields[N];

  __device__ Fields operator+(Fields other) const {
#pragma unroll
    for (int i = 0; i < N; ++i) other.fields[i] += fields[i];
    return other;
  }
};

template <class T> cudaError_t cub_reduce_struct(Call c, size_t bytes) {
  return cub::DeviceReduce::Reduce(scratch, bytes, c.in<T>(), c.out<T>(), c.n, Combine{}, T{},
                                   c.batch.stream);
}

const Definitions definitions([] {
  define_cub<cub_count_if>("count_if f32");
  define_thrust<thrust_count_if>("count_if f32");
  define_cub<cub_count_differing>("count_differing f64");
  define_thrust<thrust_count_differing>("count_differing f64");
  define_cub<cub_dot>("dot f32");
  define_cub<cub_statistics>("min_max_sum_sumsq f32");
  define_cub<cub_reduce_struct<Fields<uint8_t, 3, 1>>>("reduce_struct 3xu8");
  define_cub<cub_reduce_struct<Fields<uint64_t, 4, 16>>>("reduce_struct 4xu64");
});

} // namespace
