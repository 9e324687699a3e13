// The sort family. The sorted values of pairs go to the last of `inputs`.
#include "peer.cuh"

#include <cub/device/device_radix_sort.cuh>

#include <utility>

namespace {

cudaError_t cub_sort_keys(Call c, void* storage, size_t& bytes) {
  return cub::DeviceRadixSort::SortKeys(storage, bytes, c.in<uint32_t>(), c.out<uint32_t>(), c.n, 0,
                                        32, c.batch.stream);
}

cudaError_t cub_sort_pairs(Call c, void* storage, size_t& bytes) {
  return cub::DeviceRadixSort::SortPairs(storage, bytes, c.in<uint32_t>(0), c.out<uint32_t>(),
                                         c.in<uint32_t>(1), c.in<uint32_t>(MAX_INPUTS - 1), c.n, 0,
                                         32, c.batch.stream);
}

// A sort needs room for a copy of its items, which `scratch` lacks. The first call at each size
// allocates it, and that call is neither timed nor recorded.
template <cudaError_t (*sort)(Call, void*, size_t&)> void with_storage(Call c) {
  static void* storage;
  static size_t bytes;
  static int sized_for;
  if (c.n != sized_for) {
    sized_for = 0;
    check(cudaFree(std::exchange(storage, nullptr)));
    check(sort(c, nullptr, bytes));
    check(cudaMalloc(&storage, bytes));
    sized_for = c.n;
  }
  check(sort(c, storage, bytes));
}

const Definitions definitions([] {
  define("cub sort_keys u32", repeat<with_storage<cub_sort_keys>>);
  define("cub sort_pairs u32/u32", repeat<with_storage<cub_sort_pairs>>);
});

} // namespace
