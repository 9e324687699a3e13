// The scan family.
#include "peer.cuh"

#include <cub/device/device_scan.cuh>
#include <thrust/scan.h>

namespace {

template <class T> cudaError_t cub_scan(Call c, size_t bytes) {
  return cub::DeviceScan::InclusiveSum(scratch, bytes, c.in<T>(), c.out<T>(), c.n, c.batch.stream);
}

template <class T> void thrust_scan(Call c) {
  thrust::inclusive_scan(c.policy(), c.in<T>(), c.in<T>() + c.n, c.out<T>());
}

template <class T> void define_scan(const std::string& type) {
  define_cub<cub_scan<T>>("scan " + type);
  define_thrust<thrust_scan<T>>("scan " + type);
}

// Of maps x -> ax + b, the left one first.
struct Compose {
  __device__ float2 operator()(float2 first, float2 second) const {
    return {first.x * second.x, first.y * second.x + second.y};
  }
};

cudaError_t cub_scan_affine(Call c, size_t bytes) {
  return cub::DeviceScan::InclusiveScan(scratch, bytes, c.in<float2>(), c.out<float2>(), Compose{},
                                        c.n, c.batch.stream);
}

const Definitions definitions([] {
  define_scan<uint8_t>("u8");
  define_scan<int16_t>("i16");
  define_scan<int32_t>("i32");
  define_scan<int64_t>("i64");
  define_scan<float>("f32");
  define_scan<double>("f64");
  define_cub<cub_scan_affine>("scan_affine 2xf32");
});

} // namespace
