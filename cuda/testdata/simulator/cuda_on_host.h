// The little of CUDA C that the kernels use, for a host compiler.
#include <algorithm>
#include <cmath>
#include <pthread.h>

#define __device__
#define __global__
#define __forceinline__
#define __grid_constant__
#define __launch_bounds__(...)
#define __trap __builtin_trap
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define SHARED_MEMORY(name) float *name = sharedMemory

using std::max, std::min;

struct Index {
	unsigned x, y;
};
inline thread_local Index threadIdx, blockIdx;
inline float *sharedMemory;
inline pthread_barrier_t blockBarrier;

inline void __syncthreads() { pthread_barrier_wait(&blockBarrier); }

// As on a GPU, it orders no other access.
inline void atomicMax(unsigned *place, unsigned x) {
	unsigned old = __atomic_load_n(place, __ATOMIC_RELAXED);
	while (old < x && !__atomic_compare_exchange_n(place, &old, x, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
}

// kernels_gen.cu is compiled apart, since it is slow to.
void runKernel(int kernel, char *rows, char *table, int count, int stride, int gap);
void rescale(char *dst, char *src, int n, float scale, float offset, float lo, float hi);
