// The select family. `index` gets the number of kept items.
#include "peer.cuh"

#include <cub/device/device_select.cuh>
#include <thrust/copy.h>

namespace {

struct IsOdd {
  template <class T> __device__ bool operator()(T x) const { return x & 1; }
};

template <class T> cudaError_t cub_select(Call c, size_t bytes) {
  return cub::DeviceSelect::If(scratch, bytes, c.in<T>(), c.out<T>(), c.batch.index, c.n, IsOdd{},
                               c.batch.stream);
}

template <class T> void thrust_select(Call c) {
  T* end = thrust::copy_if(c.policy(), c.in<T>(), c.in<T>() + c.n, c.out<T>(), IsOdd{});
  *c.batch.index = end - c.out<T>();
}

template <class T> void define_select(const std::string& type) {
  for (const char* op : {"select_1% ", "select_50% "}) {
    define_cub<cub_select<T>>(op + type);
    define_thrust<thrust_select<T>>(op + type);
  }
}

const Definitions definitions([] {
  define_select<uint8_t>("u8");
  define_select<int32_t>("i32");
});

} // namespace
