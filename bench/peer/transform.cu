// The transform family. Its `int32_t` cells compute in `uint32_t`, where wrapping is defined.
#include "peer.cuh"

#include <cub/device/device_transform.cuh>
#include <cuda/functional>

namespace {

using cuda::std::make_tuple;

// `proclaim_copyable_arguments` lets CUB use its vectorized and bulk-copy kernels.
template <class Out, class Inputs, class Op> cudaError_t transform(Call c, Inputs inputs, Op op) {
  return cub::DeviceTransform::Transform(inputs, c.out<Out>(), c.n,
                                         cuda::proclaim_copyable_arguments(op),
                                         cuda::stream_ref{c.batch.stream});
}

struct SquarePlusOne {
  template <class T, class... Stencil> __device__ T operator()(T x, Stencil...) const {
    return x * x + 1;
  }
};

template <class T> cudaError_t cub_square(Call c, size_t) {
  return transform<T>(c, make_tuple(c.in<T>()), SquarePlusOne{});
}

cudaError_t cub_minus(Call c, size_t) {
  return transform<uint32_t>(c, make_tuple(c.in<uint32_t>(0), c.in<uint32_t>(1)),
                             cuda::std::minus<uint32_t>{});
}

struct AddFive {
  __device__ double operator()(int8_t a, int16_t b, int32_t c, int64_t d, float e) const {
    return double(a) + double(b) + double(c) + double(d) + double(e);
  }
};

cudaError_t cub_zip5(Call c, size_t) {
  auto inputs = make_tuple(c.in<int8_t>(0), c.in<int16_t>(1), c.in<int32_t>(2), c.in<int64_t>(3),
                           c.in<float>(4));
  return transform<double>(c, inputs, AddFive{});
}

struct StencilIsOdd {
  __device__ bool operator()(uint32_t, uint32_t stencil) const { return stencil & 1; }
};

cudaError_t cub_transform_if(Call c, size_t) {
  return cub::DeviceTransform::TransformIf(
      make_tuple(c.in<uint32_t>(0), c.in<uint32_t>(1)), c.out<uint32_t>(), c.n,
      cuda::proclaim_copyable_arguments(StencilIsOdd{}),
      cuda::proclaim_copyable_arguments(SquarePlusOne{}), cuda::stream_ref{c.batch.stream});
}

const Definitions definitions([] {
  define_cub<cub_square<uint8_t>>("transform_square u8");
  define_cub<cub_square<uint32_t>>("transform_square i32");
  define_cub<cub_minus>("transform_minus i32");
  define_cub<cub_zip5>("transform_zip5 mixed->f64");
  define_cub<cub_transform_if>("transform_if_50% i32");
});

} // namespace
