// The keyed family. `index` gets the number of runs, and a second output is the last of `inputs`.
#include "peer.cuh"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>

namespace {

cudaError_t cub_reduce_by_key(Call c, size_t bytes) {
  return cub::DeviceReduce::ReduceByKey(scratch, bytes, c.in<int32_t>(0), c.out<int32_t>(),
                                        c.in<float>(1), c.in<float>(MAX_INPUTS - 1), c.batch.index,
                                        cuda::std::plus<>{}, c.n, c.batch.stream);
}

cudaError_t cub_run_lengths(Call c, size_t bytes) {
  return cub::DeviceRunLengthEncode::Encode(scratch, bytes, c.in<int32_t>(), c.out<int32_t>(),
                                            c.in<int32_t>(MAX_INPUTS - 1), c.batch.index, c.n,
                                            c.batch.stream);
}

cudaError_t cub_scan_by_key(Call c, size_t bytes) {
  return cub::DeviceScan::InclusiveSumByKey(scratch, bytes, c.in<int32_t>(0), c.in<float>(1),
                                            c.out<float>(), c.n, cuda::std::equal_to<>{},
                                            c.batch.stream);
}

const Definitions definitions([] {
  define_cub<cub_reduce_by_key>("reduce_by_key i32/f32");
  define_cub<cub_run_lengths>("run_length_encode i32");
  define_cub<cub_scan_by_key>("scan_by_key i32/f32");
});

} // namespace
