// The `query` and `particles` examples in Thrust. Each step is fused as far as iterators allow, no
// call waits unless it returns a value, and once warm nothing is allocated.
#include "peer.cuh"

#include <thrust/copy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>

#include <cmath>
#include <map>
#include <utility>

namespace {

// Keeps what is freed for the next request that it fits. All its users are on one stream.
struct Pool {
  using value_type = char;
  std::multimap<size_t, char*> spare;
  std::map<char*, size_t> sizes;

  char* allocate(size_t bytes) {
    char* block;
    if (auto found = spare.lower_bound(bytes); found != spare.end()) {
      block = found->second;
      spare.erase(found);
    } else {
      check(cudaMalloc(&block, bytes + 1));
      sizes[block] = bytes;
    }
    return block;
  }

  void deallocate(char* block, size_t) { spare.emplace(sizes.at(block), block); }
} pool;

template <class T> struct Temporary {
  T* const items;
  explicit Temporary(size_t count) : items(reinterpret_cast<T*>(pool.allocate(count * sizeof(T)))) {}
  Temporary(const Temporary&) = delete;
  ~Temporary() { pool.deallocate(reinterpret_cast<char*>(items), 0); }
};

auto policy(Call c) { return thrust::cuda::par_nosync(pool).on(c.batch.stream); }

template <class T> const T* whole(Call c, int input) {
  return reinterpret_cast<const T*>(c.batch.inputs[input].address);
}

template <class T> void copy_items(Call c, T* to, const T* from, size_t count) {
  check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, c.batch.stream));
}

namespace query {

constexpr int KEYS = 1000;
constexpr uint16_t FIRST_DAY = 180;
constexpr double WEIGHT = 0.1;

// In host memory, at `index`.
struct Answer {
  uint64_t groups;
  uint32_t distinct[KEYS];
  int64_t totals[KEYS];
  double averages[KEYS];
};

struct IsKept {
  const uint16_t* days;
  const uint8_t* validity;
  __device__ bool operator()(int row) const {
    return (validity[row / 8] >> (row % 8) & 1) & (days[row] >= FIRST_DAY);
  }
};

struct Widen {
  __device__ int64_t operator()(int32_t amount) const { return amount; }
};

struct ToMap {
  __device__ double2 operator()(int64_t total) const { return {1 - WEIGHT, WEIGHT * total}; }
};

struct Compose {
  __device__ double2 operator()(double2 first, double2 second) const {
    return {second.x * first.x, second.x * first.y + second.y};
  }
};

struct FromZero {
  __host__ __device__ double operator()(double2 map) const { return map.y; }
};

void run(Call c) {
  Temporary<uint32_t> keys(c.n), distinct(KEYS);
  Temporary<int32_t> amounts(c.n);
  Temporary<int64_t> totals(KEYS);
  Temporary<double> averages(KEYS);

  auto all = thrust::make_zip_iterator(whole<uint32_t>(c, 2), whole<int32_t>(c, 3));
  auto kept = thrust::make_zip_iterator(keys.items, amounts.items);
  IsKept is_kept{whole<uint16_t>(c, 0), whole<uint8_t>(c, 1)};
  auto rows = thrust::copy_if(policy(c), all, all + c.n, thrust::counting_iterator<int>(0), kept,
                              is_kept) - kept;
  thrust::stable_sort_by_key(policy(c), keys.items, keys.items + rows, amounts.items);
  auto groups = thrust::reduce_by_key(policy(c), keys.items, keys.items + rows,
                                      thrust::make_transform_iterator(amounts.items, Widen{}),
                                      distinct.items, totals.items).first - distinct.items;
  auto maps = thrust::make_transform_iterator(totals.items, ToMap{});
  thrust::inclusive_scan(policy(c), maps, maps + groups,
                         thrust::make_transform_output_iterator(averages.items, FromZero{}),
                         Compose{});

  auto& answer = *reinterpret_cast<Answer*>(c.batch.index);
  answer.groups = groups;
  copy_items(c, answer.distinct, distinct.items, groups);
  copy_items(c, answer.totals, totals.items, groups);
  copy_items(c, answer.averages, averages.items, groups);
  check(cudaStreamSynchronize(c.batch.stream));
}

} // namespace query

namespace particles {

constexpr int STEPS = 20;
constexpr float TIME_STEP = 0.02f, GRAVITY = -1.0f;
constexpr int SIDE = 64;

struct alignas(16) Particle {
  float x, y, u, v;
};

struct Summary {
  double energy;
  float low[2], high[2];
};

// In host memory, at `index`.
struct Answer {
  uint64_t left;
  Summary summary;
};

using Placed = cuda::std::tuple<Particle, uint16_t>;

// Rounds each product, as Rust does, so that both sides keep the same particles.
struct Move {
  __device__ Placed operator()(Particle p) const {
    p.v += __fmul_rn(GRAVITY, TIME_STEP);
    p.x += __fmul_rn(p.u, TIME_STEP);
    p.y += __fmul_rn(p.v, TIME_STEP);
    return {p, static_cast<uint16_t>(int(p.y * SIDE) * SIDE + int(p.x * SIDE))};
  }
};

struct IsInside {
  __device__ bool operator()(const Placed& placed) const {
    Particle p = cuda::std::get<0>(placed);
    return p.x >= 0 && p.x < 1 && p.y >= 0 && p.y < 1;
  }
};

struct Summarize {
  __device__ Summary operator()(Particle p) const {
    return {double(__fmul_rn(p.u, p.u) + __fmul_rn(p.v, p.v)) / 2, {p.x, p.y}, {p.x, p.y}};
  }
};

struct Merge {
  __device__ Summary operator()(const Summary& a, const Summary& b) const {
    return {a.energy + b.energy,
            {fminf(a.low[0], b.low[0]), fminf(a.low[1], b.low[1])},
            {fmaxf(a.high[0], b.high[0]), fmaxf(a.high[1], b.high[1])}};
  }
};

void run(Call c) {
  static_assert(STEPS % 2 == 0, "the last step must end in the output");
  Temporary<Particle> other(c.n);
  Temporary<uint16_t> cells(c.n);
  Particle *from = reinterpret_cast<Particle*>(c.batch.output.address), *to = other.items;
  copy_items(c, from, whole<Particle>(c, 0), c.n);

  const Summary none{0, {INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
  auto& answer = *reinterpret_cast<Answer*>(c.batch.index);
  int left = c.n;
  for (int step = 0; step < STEPS; ++step) {
    auto moved = thrust::make_transform_iterator(from, Move{});
    auto kept = thrust::make_zip_iterator(to, cells.items);
    left = thrust::copy_if(policy(c), moved, moved + left, kept, IsInside{}) - kept;
    thrust::stable_sort_by_key(policy(c), cells.items, cells.items + left, to);
    answer.summary = thrust::transform_reduce(policy(c), to, to + left, Summarize{}, none, Merge{});
    std::swap(from, to);
  }
  answer.left = left;
}

} // namespace particles

const Definitions definitions([] {
  define_thrust<query::run>("query");
  define_thrust<particles::run>("particles");
});

} // namespace
