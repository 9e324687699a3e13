// The sweep's cells of large items.
#include "peer.cuh"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

namespace {

// Aligned to 16 bytes where its size allows, which lets CUB use its widest loads.
template <class T, int N> struct alignas(sizeof(T) * N % 16 ? sizeof(T) : 16) Fields {
  T at[N];
};

struct AddFields {
  template <class T, int N>
  __device__ Fields<T, N> operator()(Fields<T, N> a, const Fields<T, N>& b) const {
#pragma unroll
    for (int i = 0; i < N; ++i) a.at[i] += b.at[i];
    return a;
  }
};

// Associative, but it does not commute.
struct Shear {
  template <class T, int N>
  __device__ Fields<T, N> operator()(const Fields<T, N>& a, const Fields<T, N>& b) const {
    Fields<T, N> sum = AddFields{}(a, b);
    sum.at[2] += a.at[0] * b.at[1];
    return sum;
  }
};

template <class T> cudaError_t cub_reduce(Call c, size_t bytes) {
  return cub::DeviceReduce::Reduce(scratch, bytes, c.in<T>(), c.out<T>(), c.n, AddFields{}, T{},
                                   c.batch.stream);
}

template <class T> cudaError_t cub_scan(Call c, size_t bytes) {
  return cub::DeviceScan::InclusiveScan(scratch, bytes, c.in<T>(), c.out<T>(), Shear{}, c.n,
                                        c.batch.stream);
}

using Triple = Fields<uint32_t, 3>;

struct StartsOdd {
  __device__ bool operator()(const Triple& x) const { return x.at[0] & 1; }
};

cudaError_t cub_select(Call c, size_t bytes) {
  return cub::DeviceSelect::If(scratch, bytes, c.in<Triple>(), c.out<Triple>(), c.batch.index, c.n,
                               StartsOdd{}, c.batch.stream);
}

template <class T> void define_item(const std::string& type) {
  define_cub<cub_reduce<T>>("reduce_struct " + type);
  define_cub<cub_scan<T>>("scan_shear " + type);
}

const Definitions definitions([] {
  define_item<Triple>("3xu32");
  define_item<Fields<uint64_t, 3>>("3xu64");
  define_item<Fields<uint64_t, 8>>("8xu64");
  define_cub<cub_select>("select_50% 3xu32");
});

} // namespace
