// A libcuda.so.1 for tests. It is built against NVIDIA's cuda.h, which fixes each
// call's symbol, arguments and constants, and refuses what a real driver would.
// The work goes to the program that SIMULATED_DEVICE names, at once and in order.
#include "protocol.h"
#include <cstring>
#include <cuda.h>
#include <mutex>
#include <spawn.h>
#include <sys/socket.h>

#define REQUIRE(condition, error) \
	if (!(condition)) return CUDA_ERROR_##error
#define REQUIRE_CONTEXT() REQUIRE(contexts > 0, INVALID_CONTEXT)

static const CUcontext context = (CUcontext)0x100;
static const CUmodule module = (CUmodule)0x200;
static const CUmemoryPool pool = (CUmemoryPool)0x300;
static const int mostSharedBytes = getenv("SIMULATED_SHARED_BYTES") ? atoi(getenv("SIMULATED_SHARED_BYTES")) : 232448; // an H100's

static int device = -1;
static std::mutex talking;
static thread_local int contexts;
static unsigned allowedSharedBytes = 48 << 10;

static CUresult ask(Request r, uint64_t *answer = nullptr, const void *in = nullptr, void *out = nullptr) {
	REQUIRE_CONTEXT();
	std::lock_guard lock(talking);
	uint64_t ignored;
	bool alive = writeAll(device, &r, sizeof r) && (!in || writeAll(device, in, r.bytes)) &&
		readAll(device, answer ? answer : &ignored, sizeof ignored) && (!out || readAll(device, out, r.bytes));
	return alive ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED;
}

CUresult cuInit(unsigned flags) {
	REQUIRE(flags == 0, INVALID_VALUE);
	if (device >= 0) return CUDA_SUCCESS;
	char *arguments[] = {getenv("SIMULATED_DEVICE"), nullptr};
	int ends[2];
	REQUIRE(arguments[0] && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, NO_DEVICE);
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int file : {0, 1}) posix_spawn_file_actions_adddup2(&actions, ends[1], file);
	REQUIRE(posix_spawn(nullptr, arguments[0], &actions, nullptr, arguments, environ) == 0, NO_DEVICE);
	close(ends[1]);
	device = ends[0];
	return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
	*text = error == CUDA_ERROR_NO_DEVICE ? "no CUDA-capable device is detected" : "refused by the simulator";
	return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *result, int ordinal) {
	REQUIRE(device >= 0, NOT_INITIALIZED);
	REQUIRE(ordinal == 0, INVALID_DEVICE);
	*result = 0;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
	switch (attribute) {
	case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; return CUDA_SUCCESS;
	case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; return CUDA_SUCCESS;
	case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = mostSharedBytes; return CUDA_SUCCESS;
	default: return CUDA_ERROR_INVALID_VALUE;
	}
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *result, CUdevice) {
	*result = context;
	return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext which) {
	REQUIRE(which == context, INVALID_CONTEXT);
	contexts++;
	return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *result) {
	REQUIRE_CONTEXT();
	contexts--;
	*result = context;
	return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *result, const void *image) {
	REQUIRE_CONTEXT();
	for (const char *part : {".version 8.0", ".target sm_75", ".entry computeFrames", ".entry rescaleFrames"})
		REQUIRE(strstr((const char *)image, part), INVALID_PTX);
	*result = module;
	return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *result, CUmodule which, const char *name) {
	REQUIRE(which == module, INVALID_HANDLE);
	REQUIRE(!strcmp(name, "computeFrames") || !strcmp(name, "rescaleFrames"), NOT_FOUND);
	*result = (CUfunction)(name[0] == 'c' ? Compute : Rescale);
	return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
	REQUIRE(function == (CUfunction)Compute, INVALID_HANDLE);
	REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= mostSharedBytes, INVALID_VALUE);
	allowedSharedBytes = value;
	return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *result, const CUmemPoolProps *properties) {
	CUmemPoolProps expected = {};
	expected.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
	expected.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
	REQUIRE(!memcmp(properties, &expected, sizeof expected), INVALID_VALUE);
	*result = pool;
	return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool which, CUmemPool_attribute attribute, void *value) {
	REQUIRE(which == pool && attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && value, INVALID_VALUE);
	return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *result, size_t bytes, CUmemoryPool which, CUstream) {
	REQUIRE(which == pool && bytes > 0, INVALID_VALUE);
	return ask({Allocate, 0, bytes}, (uint64_t *)result);
}

CUresult cuMemFreeAsync(CUdeviceptr memory, CUstream) { return ask({Free, memory}); }
CUresult cuMemsetD32Async(CUdeviceptr memory, unsigned value, size_t count, CUstream) { return ask({SetWords, memory, 4 * count, value}); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr dst, const void *src, size_t bytes, CUstream) { return ask({Upload, dst, bytes}, nullptr, src); }
CUresult cuMemcpyDtoHAsync(void *dst, CUdeviceptr src, size_t bytes, CUstream) { return ask({Download, src, bytes}, nullptr, nullptr, dst); }
CUresult cuCtxSynchronize() { return ask({LaunchSize}); }

CUresult cuStreamSynchronize(CUstream stream) {
	REQUIRE(stream == CU_STREAM_PER_THREAD || stream == nullptr, INVALID_HANDLE);
	return cuCtxSynchronize();
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned x, unsigned y, unsigned z,
	unsigned sharedBytes, CUstream, void **parameters, void **extra) {
	REQUIRE(function == (CUfunction)Compute || function == (CUfunction)Rescale, INVALID_HANDLE);
	REQUIRE(0 < gridX && gridX < 1u << 31 && 0 < gridY && gridY < 1u << 16 && gridZ == 1, INVALID_VALUE);
	REQUIRE(0 < x && x <= 1024 && y == 1 && z == 1 && sharedBytes <= allowedSharedBytes && !extra, INVALID_VALUE);
	uint64_t bytes;
	if (CUresult error = ask({LaunchSize}, &bytes)) return error;
	REQUIRE(bytes <= 4096, INVALID_VALUE);
	return ask({(Verb)(uint64_t)function, 0, bytes, sharedBytes, {gridX, gridY}, x}, nullptr, parameters[0]);
}
