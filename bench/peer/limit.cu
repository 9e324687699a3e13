// Plain kernels that only move a cell's bytes. The benchmark takes the fastest as the limit.
#include "peer.cuh"

#include <cuda.h>

#include <algorithm>

namespace {

constexpr unsigned THREADS = 256;

// An array as 16-byte vectors, of which each tile has an equal share.
struct Vectors {
  uint4* address;
  unsigned count, per_tile;

  __device__ uint4* find(unsigned tile, unsigned step) const {
    unsigned in_tile = step * THREADS + threadIdx.x, i = tile * per_tile + in_tile;
    return in_tile < per_tile && i < count ? address + i : nullptr;
  }
};

template <int INPUTS> struct Traffic {
  Vectors inputs[INPUTS], output;
  unsigned tiles;
  unsigned* sink;
};

// Asking for one resident block stops ptxas from serializing the loads to save registers.
template <int INPUTS, int STEPS>
__global__ __launch_bounds__(THREADS, 1) void move_bytes(const Traffic<INPUTS> traffic) {
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
  unsigned digest = 0;
  for (unsigned tile = blockIdx.x; tile < traffic.tiles; tile += gridDim.x) {
    uint4 loaded[STEPS][INPUTS] = {};
#pragma unroll
    for (int step = 0; step < STEPS; ++step) {
#pragma unroll
      for (int i = 0; i < INPUTS; ++i) {
        if (const uint4* from = traffic.inputs[i].find(tile, step)) loaded[step][i] = __ldg(from);
      }
    }
#pragma unroll
    for (int step = 0; step < STEPS; ++step) {
      uint4 all = {};
#pragma unroll
      for (uint4 v : loaded[step]) all = {all.x ^ v.x, all.y ^ v.y, all.z ^ v.z, all.w ^ v.w};
      if (uint4* to = traffic.output.find(tile, step)) *to = all;
      digest ^= all.x ^ all.y ^ all.z ^ all.w;
    }
  }
  // Almost never true, but it keeps every load alive.
  if (digest == 0x9e3779b9) *traffic.sink = digest;
}

// The cheapest launch there is: straight through the driver, and overlapping the kernel ahead.
void launch_dependent(cudaFunction_t kernel, unsigned blocks, cudaStream_t stream, void* argument) {
  static const auto launch = [] {
    void* address;
    check(cudaGetDriverEntryPointByVersion("cuLaunchKernelEx", &address, 12000, cudaEnableDefault));
    return reinterpret_cast<decltype(&cuLaunchKernelEx)>(address);
  }();
  CUlaunchAttribute overlap{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  overlap.value.programmaticStreamSerializationAllowed = 1;
  CUlaunchConfig config{blocks, 1, 1, THREADS, 1, 1, 0, stream, &overlap, 1};
  check(static_cast<cudaError_t>(launch(&config, kernel, &argument, nullptr)));
}

template <class Kernel> cudaFunction_t function_of(Kernel kernel) {
  cudaFunction_t function;
  check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(kernel)));
  return function;
}

template <class Kernel> unsigned resident_blocks(Kernel kernel) {
  int device, processors, each;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device));
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, THREADS, 0));
  return processors * each;
}

template <int INPUTS, int STEPS, bool PERSISTENT> void launch(Call c) {
  static const cudaFunction_t kernel = function_of(move_bytes<INPUTS, STEPS>);
  static const unsigned max_blocks = PERSISTENT ? resident_blocks(move_bytes<INPUTS, STEPS>) : ~0u;
  uint64_t widest = c.batch.output.width;
  for (Array input : c.batch.inputs) widest = std::max(widest, input.width);
  auto vectors = [&](Array array) {
    return Vectors{c.at<uint4>(array), static_cast<unsigned>(c.n * array.width / 16),
                   static_cast<unsigned>(THREADS * STEPS * array.width / widest)};
  };
  Traffic<INPUTS> traffic;
  for (int i = 0; i < INPUTS; ++i) traffic.inputs[i] = vectors(c.batch.inputs[i]);
  traffic.output = vectors(c.batch.output);
  traffic.tiles = (c.n * widest / 16 + THREADS * STEPS - 1) / (THREADS * STEPS);
  traffic.sink = static_cast<unsigned*>(scratch);
  launch_dependent(kernel, std::min(traffic.tiles, max_blocks), c.batch.stream, &traffic);
}

template <int STEPS, bool PERSISTENT> void limit(Call c) {
  if (c.batch.inputs[2].width) return launch<MAX_INPUTS, STEPS, PERSISTENT>(c);
  if (c.batch.inputs[1].width) return launch<2, STEPS, PERSISTENT>(c);
  launch<1, STEPS, PERSISTENT>(c);
}

// Pushes the arrays out of the L2 cache, by reading a larger one.
void evict(const Batch& batch) {
  constexpr uint64_t BYTES = 256 << 20;
  static char* const filler = [] {
    char* address;
    check(cudaMalloc(&address, BYTES));
    return address;
  }();
  repeat<limit<4, false>>({batch.stream, {{filler, 1, BYTES}}, {}, nullptr, BYTES, 0, 1});
}

const Definitions definitions([] {
  define("limit 0", repeat<limit<1, false>>);
  define("limit 1", repeat<limit<2, false>>);
  define("limit 2", repeat<limit<4, false>>);
  define("limit 3", repeat<limit<8, false>>);
  define("limit 4", repeat<limit<2, true>>);
  define("limit 5", repeat<limit<4, true>>);
  define("evict", evict);
});

} // namespace
