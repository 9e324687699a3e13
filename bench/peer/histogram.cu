// The histogram family. Every call sets the whole output, so its span is the number of bins.
#include "peer.cuh"

#include <cub/device/device_histogram.cuh>

namespace {

// Counts from zero up to but without `END`.
template <class T, class Level, int END> cudaError_t cub_histogram(Call c, size_t bytes) {
  auto counts = reinterpret_cast<int32_t*>(c.batch.output.address);
  int levels = c.batch.output.span + 1;
  return cub::DeviceHistogram::HistogramEven(scratch, bytes, c.in<T>(), counts, levels, Level{0},
                                             Level{END}, c.n, c.batch.stream);
}

const Definitions definitions([] {
  for (std::string op : {"histogram_uniform ", "histogram_all_equal "}) {
    define_cub<cub_histogram<uint8_t, int, 256>>(op + "u8/256");
    define_cub<cub_histogram<float, float, 1>>(op + "f32/1024");
  }
});

} // namespace
