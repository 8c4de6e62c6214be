// A simulated GPU. It runs the kernels with a thread for each of CUDA's, a block at
// a time, and serves driver.cc on its standard input and output. Its memory is its
// own heap, so a sanitizer sees every access.
#include "cuda_on_host.h"
#include "protocol.h"
#include <cstring>
#include <thread>

#include BATCH_SOURCE

// New memory holds NaN, so that reading what was never written spoils the result.
static void *allocate(size_t bytes) { return memset(malloc(bytes), 0xff, bytes); }

// The threads last from launch to launch, since a sanitizer makes new ones slow.
static struct {
	Request request;
	Launch parameters;
	pthread_barrier_t betweenBlocks, withServer;
} job;

static void serve(unsigned thread) {
	const Request &r = job.request;
	for (threadIdx = {thread, 0};;) {
		pthread_barrier_wait(&job.withServer);
		for (unsigned block = 0; block < r.grid[0] * r.grid[1]; block++) {
			blockIdx = {block % r.grid[0], block / r.grid[0]};
			(r.verb == Compute ? computeFrames : rescaleFrames)(job.parameters);
			if (r.value > 0) pthread_barrier_wait(&job.betweenBlocks); // the next takes over the shared memory
		}
		pthread_barrier_wait(&job.withServer);
	}
}

static void launch(const Request &r) {
	if (r.threads != threads) abort();
	job.request = r;
	sharedMemory = (float *)allocate(r.value);
	pthread_barrier_wait(&job.withServer); // which starts the threads
	pthread_barrier_wait(&job.withServer); // and waits for them
	free(sharedMemory);
}

int main() {
	pthread_barrier_init(&blockBarrier, nullptr, threads);
	pthread_barrier_init(&job.betweenBlocks, nullptr, threads);
	pthread_barrier_init(&job.withServer, nullptr, threads + 1);
	for (unsigned thread = 0; thread < threads; thread++) std::thread(serve, thread).detach();
	for (Request r; readAll(0, &r, sizeof r);) {
		void *memory = (void *)r.address;
		uint64_t answer = 0;
		switch (r.verb) {
		case Allocate: answer = (uint64_t)allocate(r.bytes); break;
		case Free: free(memory); break;
		case SetWords: std::fill_n((unsigned *)memory, r.bytes / 4, r.value); break;
		case Upload: readAll(0, memory, r.bytes); break;
		case Download: break;
		case LaunchSize: answer = sizeof job.parameters; break;
		case Compute:
		case Rescale:
			readAll(0, &job.parameters, sizeof job.parameters);
			launch(r);
		}
		writeAll(1, &answer, sizeof answer);
		if (r.verb == Download) writeAll(1, memory, r.bytes);
	}
	_exit(0); // the driver's client need not free everything
}
