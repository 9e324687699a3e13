// The peer's C interface: finding and running routines, timing, and graphs.
// A function that can fail returns null, or a message that lasts until the next failure.
#include "peer.cuh"

#include <cub/version.cuh>

#include <map>

#define EXPORT extern "C" __attribute__((visibility("default")))

void* scratch;

namespace {

cudaEvent_t start, stop;

std::map<std::string, Routine>& routines() {
  static std::map<std::string, Routine> all;
  return all;
}

template <class Body> const char* attempt(Body body) {
  static std::string message;
  try {
    body();
    check(cudaGetLastError());
    return nullptr;
  } catch (const std::exception& error) {
    cudaGetLastError(); // so that the next cell is not blamed
    message = error.what();
    return message.c_str();
  }
}

} // namespace

void define(const std::string& name, Routine routine) { routines()[name] = routine; }

EXPORT int peer_cub_version() { return CUB_VERSION; }

EXPORT const char* peer_open(int device) {
  return attempt([&] {
    check(cudaSetDevice(device));
    check(cudaMalloc(&scratch, SCRATCH_BYTES));
    // Without a live small allocation, each of Thrust's own would map and unmap a page.
    void* resident;
    check(cudaMalloc(&resident, 256));
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
  });
}

EXPORT Routine peer_find(const char* name) {
  auto found = routines().find(name);
  return found == routines().end() ? nullptr : found->second;
}

EXPORT const char* peer_run(Routine routine, const Batch* batch) {
  return attempt([&] { routine(*batch); });
}

EXPORT const char* peer_start(cudaStream_t stream) {
  return attempt([&] { check(cudaEventRecord(start, stream)); });
}

EXPORT const char* peer_stop(cudaStream_t stream, float* milliseconds) {
  return attempt([&] {
    check(cudaEventRecord(stop, stream));
    check(cudaEventSynchronize(stop));
    check(cudaEventElapsedTime(milliseconds, start, stop));
  });
}

EXPORT const char* peer_capture(Routine routine, const Batch* batch, cudaGraphExec_t* result) {
  return attempt([&] {
    check(cudaStreamBeginCapture(batch->stream, cudaStreamCaptureModeThreadLocal));
    const char* failure = peer_run(routine, batch);
    cudaGraph_t graph;
    cudaError_t ended = cudaStreamEndCapture(batch->stream, &graph);
    if (failure) throw std::runtime_error(failure);
    check(ended);
    check(cudaGraphInstantiate(result, graph));
    check(cudaGraphDestroy(graph));
  });
}

EXPORT const char* peer_replay(cudaGraphExec_t graph, cudaStream_t stream) {
  return attempt([&] { check(cudaGraphLaunch(graph, stream)); });
}

EXPORT void peer_destroy(cudaGraphExec_t graph) { cudaGraphExecDestroy(graph); }
