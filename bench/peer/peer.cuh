// What the peer's source files share. bench/src/peer.rs is the other side of this interface.
#pragma once

#include <cuda_runtime.h>
#include <thrust/execution_policy.h>

#include <cstdint>
#include <stdexcept>
#include <string>

constexpr int MAX_INPUTS = 5;

// An array of `width`-byte items. A width of zero marks a single result, or no array.
struct Array {
  char* address;
  uint64_t width;
  uint64_t span; // successive calls rotate over this many items, a power of two
};

// `calls` calls on `n` items each.
struct Batch {
  cudaStream_t stream;
  Array inputs[MAX_INPUTS];
  Array output; // a single result of Thrust's is in host memory
  uint64_t* index; // of an argmin or argmax; likewise
  uint64_t n, first_call, calls;
};

// One call of a batch.
struct Call {
  const Batch& batch;
  uint64_t number;
  int n; // CUB's 32-bit offsets are its faster ones

  template <class T> T* in(int i = 0) const { return at<T>(batch.inputs[i]); }
  template <class T> T* out() const { return at<T>(batch.output); }
  template <class T> T* at(Array array) const {
    return reinterpret_cast<T*>(array.address + (number * n & (array.span - 1)) * array.width);
  }
  auto policy() const { return thrust::cuda::par.on(batch.stream); }
};

using Routine = void (*)(const Batch&);

// Makes `routine` known to `peer_find`.
void define(const std::string& name, Routine routine);

// Runs a file's calls of `define` when the library is loaded.
struct Definitions {
  explicit Definitions(void (*define_all)()) { define_all(); }
};

// CUB's temporary storage, allocated once.
extern void* scratch;
constexpr size_t SCRATCH_BYTES = 64 << 20;

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <void (*call)(Call)> void repeat(const Batch& batch) {
  for (uint64_t i = 0; i < batch.calls; ++i) {
    call({batch, batch.first_call + i, static_cast<int>(batch.n)});
  }
}

template <cudaError_t (*call)(Call, size_t)> void with_scratch(Call c) {
  check(call(c, SCRATCH_BYTES));
}

// `cell` is the scoreboard's op and type. `call` gets the size of `scratch`.
template <cudaError_t (*call)(Call, size_t)> void define_cub(const std::string& cell) {
  define("cub " + cell, repeat<with_scratch<call>>);
}

template <void (*call)(Call)> void define_thrust(const std::string& cell) {
  define("thrust " + cell, repeat<call>);
}
