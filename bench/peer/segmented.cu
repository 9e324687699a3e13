// The segmented family. Every call uses the whole of the offsets and the output, so the output's
// span is the number of segments.
#include "peer.cuh"

#include <cub/device/device_segmented_reduce.cuh>

namespace {

float* sums(Call c) { return reinterpret_cast<float*>(c.batch.output.address); }

cudaError_t cub_sum_fixed(Call c, size_t bytes) {
  int segments = c.batch.output.span;
  return cub::DeviceSegmentedReduce::Sum(scratch, bytes, c.in<float>(), sums(c), segments,
                                         c.n / segments, c.batch.stream);
}

cudaError_t cub_sum_by_offsets(Call c, size_t bytes) {
  auto offsets = reinterpret_cast<const int32_t*>(c.batch.inputs[1].address);
  return cub::DeviceSegmentedReduce::Sum(scratch, bytes, c.in<float>(), sums(c),
                                         c.batch.output.span, offsets, offsets + 1, c.batch.stream);
}

const Definitions definitions([] {
  for (int length : {4, 32, 256, 4096, 1 << 20}) {
    std::string type = "f32/len" + std::to_string(length);
    define_cub<cub_sum_fixed>("segmented_sum_fixed " + type);
    define_cub<cub_sum_by_offsets>("segmented_sum_offsets " + type);
  }
  define_cub<cub_sum_by_offsets>("segmented_sum_offsets f32/powerlaw");
});

} // namespace
