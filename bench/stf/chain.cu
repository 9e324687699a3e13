// Prints the microseconds that each task takes in a chain of increments under CUDASTF.
// Usage: chain DEVICE TASKS RUNS

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <cuda/experimental/stf.cuh>

namespace stf = cuda::experimental::stf;

__global__ void increment(unsigned* count) { ++*count; }

static double time_chain(unsigned tasks) {
  unsigned count[1] = {0};
  stf::stream_ctx context;
  auto data = context.logical_data(count);
  auto submit = [&] {
    context.task(data.rw())->*[](cudaStream_t stream, auto count) {
      increment<<<1, 1, 0, stream>>>(count.data_handle());
    };
  };
  // The first task allocates and uploads.
  submit();
  stf::cuda_safe_call(cudaDeviceSynchronize());

  auto start = std::chrono::steady_clock::now();
  for (unsigned task = 0; task < tasks; ++task) submit();
  stf::cuda_safe_call(cudaDeviceSynchronize());
  std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;

  context.finalize();
  if (count[0] != tasks + 1) {
    std::fprintf(stderr, "counted %u, not %u\n", count[0], tasks + 1);
    std::exit(1);
  }
  return elapsed.count() / tasks;
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  stf::cuda_safe_call(cudaSetDevice(std::atoi(argv[1])));
  std::vector<double> times(std::atoi(argv[3]));
  for (double& time : times) time = time_chain(std::atoi(argv[2]));
  std::sort(times.begin(), times.end());
  std::printf("%f\n", times[times.size() / 2]);
}
