// The reduce family's minima and maxima.
#include "peer.cuh"

#include <cub/device/device_reduce.cuh>
#include <cuda/cmath>
#include <cuda_fp16.h>
#include <thrust/extrema.h>

namespace {

template <class T> cudaError_t cub_min(Call c, size_t bytes) {
  return cub::DeviceReduce::Min(scratch, bytes, c.in<T>(), c.out<T>(), c.n, c.batch.stream);
}

template <class T> cudaError_t cub_argmax(Call c, size_t bytes) {
  return cub::DeviceReduce::ArgMax(scratch, bytes, c.in<T>(), c.out<T>(), c.batch.index, c.n,
                                   cuda::stream_ref{c.batch.stream});
}

template <class T> void thrust_argmax(Call c) {
  *c.batch.index = thrust::max_element(c.policy(), c.in<T>(), c.in<T>() + c.n) - c.in<T>();
}

template <class T> void define_argmax(const std::string& type) {
  define_cub<cub_argmax<T>>("argmax " + type);
  define_thrust<thrust_argmax<T>>("argmax " + type);
}

struct SmallerMagnitude {
  __host__ __device__ bool operator()(int32_t a, int32_t b) const {
    return cuda::uabs(a) < cuda::uabs(b);
  }
};

cudaError_t cub_argmin_by_magnitude(Call c, size_t bytes) {
  return cub::DeviceReduce::ArgMin(scratch, bytes, c.in<int32_t>(), c.out<int32_t>(), c.batch.index,
                                   c.n, SmallerMagnitude{}, cuda::stream_ref{c.batch.stream});
}

const Definitions definitions([] {
  define_cub<cub_min<uint8_t>>("min u8");
  define_cub<cub_min<int16_t>>("min i16");
  define_cub<cub_min<float>>("min f32");
  define_argmax<uint8_t>("u8");
  define_argmax<int16_t>("i16");
  define_argmax<int32_t>("i32");
  define_argmax<__half>("f16");
  define_argmax<float>("f32");
  define_argmax<double>("f64");
  define_cub<cub_argmin_by_magnitude>("argmin_abs_comparator i32");
});

} // namespace
