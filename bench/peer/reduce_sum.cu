// The reduce family's sums.
#include "peer.cuh"

#include <cub/device/device_reduce.cuh>
#include <cuda/execution>
#include <cuda/stream>
#include <cuda_fp16.h>
#include <thrust/reduce.h>

namespace {

// Sums in `Sum`, and stores the result as `Out`, the type of warpfold's.
template <class T, class Sum, class Out> cudaError_t cub_sum(Call c, size_t bytes) {
  return cub::DeviceReduce::Reduce(scratch, bytes, c.in<T>(), c.out<Out>(), c.n,
                                   cuda::std::plus<>{}, Sum{}, c.batch.stream);
}

template <class T, class Sum, class Out> void thrust_sum(Call c) {
  *c.out<Out>() = thrust::reduce(c.policy(), c.in<T>(), c.in<T>() + c.n, Sum{});
}

template <class T, class Sum = T, class Out = Sum> void define_sum(const std::string& type) {
  define_cub<cub_sum<T, Sum, Out>>("sum " + type);
  define_thrust<thrust_sum<T, Sum, Out>>("sum " + type);
}

struct Widen {
  __device__ float operator()(__half x) const { return __half2float(x); }
};

cudaError_t cub_sum_halves(Call c, size_t bytes) {
  return cub::DeviceReduce::TransformReduce(scratch, bytes, c.in<__half>(), c.out<float>(), c.n,
                                            cuda::std::plus<>{}, Widen{}, 0.0f, c.batch.stream);
}

// Hands `scratch` to the overloads that would otherwise allocate on each call.
struct Preallocated {
  void* allocate_sync(size_t bytes, size_t) {
    if (bytes > SCRATCH_BYTES) throw std::bad_alloc();
    return scratch;
  }
  void* allocate(cuda::stream_ref, size_t bytes, size_t align) { return allocate_sync(bytes, align); }
  void deallocate_sync(void*, size_t, size_t) noexcept {}
  void deallocate(cuda::stream_ref, void*, size_t, size_t) noexcept {}
  bool operator==(const Preallocated&) const { return true; }
  bool operator!=(const Preallocated&) const { return false; }
};

template <class T> cudaError_t cub_sum_gpu_to_gpu(Call c, size_t) {
  cuda::std::execution::env env{
      cuda::stream_ref{c.batch.stream},
      cuda::std::execution::prop{cuda::mr::get_memory_resource, Preallocated{}},
      cuda::execution::require(cuda::execution::determinism::gpu_to_gpu)};
  static_assert(std::is_invocable_v<cuda::mr::get_memory_resource_t, const decltype(env)&>);
  return cub::DeviceReduce::Reduce(c.in<T>(), c.out<T>(), c.n, cuda::std::plus<>{}, T{}, env);
}

const Definitions definitions([] {
  define_sum<uint8_t>("u8");
  define_sum<int8_t, int32_t, int64_t>("i8->i32");
  define_sum<int16_t>("i16");
  define_sum<int32_t>("i32");
  define_sum<int64_t>("i64");
  define_sum<float>("f32");
  define_sum<double>("f64");
  define_cub<cub_sum_halves>("sum f16->f32");
  define_cub<cub_sum_gpu_to_gpu<float>>("sum_gpu_to_gpu f32");
  define_cub<cub_sum_gpu_to_gpu<double>>("sum_gpu_to_gpu f64");
});

} // namespace
