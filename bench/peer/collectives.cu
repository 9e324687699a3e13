// Chains of warp and block collectives. bench/src/cells/collectives.rs has warpfold's side.
#include "peer.cuh"

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include <type_traits>

namespace {

constexpr int CHAIN = 2048, UNROLLED = 8;

struct __align__(16) Quad {
  int a, b, c, d;
};

__device__ Quad operator+(Quad x, Quad y) { return {x.a + y.a, x.b + y.b, x.c + y.c, x.d + y.d}; }

// A thread's next operand, from its last result and its own item.
__device__ int feed(int result, int own) { return result ^ own; }
__device__ float feed(float result, float own) { return fmaf(result, 1.0f / 2048, own); }
__device__ Quad feed(Quad r, Quad own) { return {r.a ^ own.a, r.b ^ own.b, r.c ^ own.c, r.d ^ own.d}; }

template <class T, int THREADS> struct WarpReduce {
  using Cub = cub::WarpReduce<T>;
  using Storage = typename Cub::TempStorage[THREADS / 32];

  static __device__ T run(Storage& storage, T value) {
    T sum = Cub(storage[threadIdx.x / 32]).Sum(value);
    // CUB promises the sum only to lane 0, but the instruction for integers gives it to all.
    if constexpr (std::is_integral_v<T>) return sum;
    else return cub::ShuffleIndex<32>(sum, 0, ~0u);
  }
};

template <class T, int THREADS> struct WarpScan {
  using Cub = cub::WarpScan<T>;
  using Storage = typename Cub::TempStorage[THREADS / 32];

  static __device__ T run(Storage& storage, T value) {
    Cub(storage[threadIdx.x / 32]).InclusiveSum(value, value);
    return value;
  }
};

template <class T, int THREADS, cub::BlockReduceAlgorithm ALGORITHM> struct BlockReduce {
  using Cub = cub::BlockReduce<T, THREADS, ALGORITHM>;
  struct Storage {
    typename Cub::TempStorage cub;
    T sum;
  };

  static __device__ T run(Storage& storage, T value) {
    T sum = Cub(storage.cub).Sum(value);
    if (threadIdx.x == 0) storage.sum = sum;
    __syncthreads();
    return storage.sum;
  }
};

template <class T, int THREADS, cub::BlockScanAlgorithm ALGORITHM> struct BlockScan {
  using Cub = cub::BlockScan<T, THREADS, ALGORITHM>;
  using Storage = typename Cub::TempStorage;

  static __device__ T run(Storage& storage, T value) {
    Cub(storage).InclusiveSum(value, value);
    return value;
  }
};

template <class T, int THREADS, class Collective>
__global__ __launch_bounds__(THREADS) void chain(const T* items, T* out) {
  // Taking turns with two spares the barrier that CUB needs before storage is used again.
  __shared__ typename Collective::Storage storage[2];
  T own = items[threadIdx.x], value = own;
#pragma unroll 1
  for (int done = 0; done < CHAIN; done += UNROLLED) {
#pragma unroll
    for (int i = 0; i < UNROLLED; ++i) value = feed(Collective::run(storage[i % 2], value), own);
  }
  out[blockIdx.x * THREADS + threadIdx.x] = value;
}

template <class T, int THREADS, class Collective> void launch(Call c) {
  chain<T, THREADS, Collective><<<c.n / THREADS, THREADS, 0, c.batch.stream>>>(c.in<T>(), c.out<T>());
}

template <class T, int N> void define_size(const std::string& type) {
  auto name = [&](const std::string& algorithm, const std::string& op) {
    return algorithm + " " + op + "_" + std::to_string(N) + " " + type;
  };
  define(name("shuffles", "warp_reduce"), repeat<launch<T, N, WarpReduce<T, N>>>);
  define(name("shuffles", "warp_scan"), repeat<launch<T, N, WarpScan<T, N>>>);
  define(name("shuffles", "block_reduce"),
         repeat<launch<T, N, BlockReduce<T, N, cub::BLOCK_REDUCE_WARP_REDUCTIONS>>>);
  define(name("raking", "block_reduce"),
         repeat<launch<T, N, BlockReduce<T, N, cub::BLOCK_REDUCE_RAKING>>>);
  define(name("raking_commutative", "block_reduce"),
         repeat<launch<T, N, BlockReduce<T, N, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>>>);
  define(name("shuffles", "block_scan"),
         repeat<launch<T, N, BlockScan<T, N, cub::BLOCK_SCAN_WARP_SCANS>>>);
  define(name("raking", "block_scan"), repeat<launch<T, N, BlockScan<T, N, cub::BLOCK_SCAN_RAKING>>>);
  define(name("raking_memoize", "block_scan"),
         repeat<launch<T, N, BlockScan<T, N, cub::BLOCK_SCAN_RAKING_MEMOIZE>>>);
}

template <class T> void define_type(const std::string& type) {
  define_size<T, 128>(type);
  define_size<T, 256>(type);
  define_size<T, 512>(type);
  define_size<T, 1024>(type);
}

const Definitions definitions([] {
  define_type<int>("i32");
  define_type<float>("f32");
  define_type<Quad>("4xi32");
});

} // namespace
