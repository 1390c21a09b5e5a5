#include <weft/core/check.h>
#include <weft/nn/distributed/mpi/nccl.h>

#ifdef WEFT_NCCL
#include <dlfcn.h>
#include <nccl.h>
#include <weft/core/stream.h>
#include <weft/device/cuda/runtime.h>

/// Calls a function of NCCL, which is loaded at first use like cuDNN, and throws if it fails.
#define WEFT_CALL_NCCL(function, ...) \
  check(reinterpret_cast<decltype(&function)>(symbol(#function))(__VA_ARGS__), #function)

namespace weft::mpi {
namespace {

void* symbol(const char* name) {
  static void* const library = dlopen(fmt::format("libnccl.so.{}", NCCL_MAJOR).c_str(), RTLD_NOW);
  WEFT_CHECK(library != nullptr, "cannot load libnccl.so.{}; put its folder in LD_LIBRARY_PATH",
             NCCL_MAJOR);
  void* address = dlsym(library, name);
  WEFT_CHECK(address != nullptr, "{}", dlerror());
  return address;
}

void check(ncclResult_t status, const char* call) {
  WEFT_CHECK(status == ncclSuccess,
             "NCCL: {} failed: {}; each rank needs a GPU of its own, and NCCL_DEBUG=WARN says more",
             call,
             reinterpret_cast<decltype(&ncclGetErrorString)>(symbol("ncclGetErrorString"))(status));
}

ncclComm_t connect(Transport& transport) {
  const Ranks::Place place = transport.place();
  ncclUniqueId id{};
  if (place.index == 0) WEFT_CALL_NCCL(ncclGetUniqueId, &id);
  transport.from_first({id.internal, sizeof id.internal}).copy(id.internal, sizeof id.internal);
  ncclComm_t communicator = nullptr;
  WEFT_CALL_NCCL(ncclCommInitRank, &communicator, place.count, id, place.index);
  return communicator;
}

}  // namespace

void start_nccl_sum(const Tensor& values, Transport& transport) {
  static const Stream stream(values.device());
  WEFT_CHECK(values.device() == stream.device(), "a rank has one GPU, not both {} and {}",
             stream.device(), values.device());
  const cuda::OnDevice on(stream.device().index);
  static ncclComm_t communicator = connect(transport);
  // Taking the address makes this stream wait for the gradients, and their next reader for it.
  const UseStream use(stream);
  void* data = values.mutable_bytes();
  WEFT_CALL_NCCL(ncclAllReduce, data, data, values.numel(),
                 values.dtype() == DType::F64 ? ncclDouble : ncclFloat, ncclSum, communicator,
                 static_cast<cudaStream_t>(stream.native_handle()));
}

}  // namespace weft::mpi

#else

void weft::mpi::start_nccl_sum(const Tensor&, Transport&) {
  fail("this build of Weft cannot sum gradients between GPUs: it did not find NCCL's nccl.h");
}

#endif
