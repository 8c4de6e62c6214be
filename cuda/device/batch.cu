// The two entry points for a batch. They only move data: the arithmetic is in
// kernels_gen.cu, which comes before this file.
//
// A block of threads takes `lanes` frames of one clip, each with its rows in shared
// memory. Thread i works on frame i % lanes. The threads of one frame are its
// workers, and share out the tasks of each phase.

constexpr int threads = 256, warpThreads = 32, clipsPerLaunch = 256;

enum Edge { Zeros, Reflect, Symmetric, Repeat };

// These three are laid out as their namesakes in Go are.
struct Task {
	int kernel, at, count, stride, gap;
};

struct Clip {
	int audio;  // samples
	int padded; // those and the zeros that extend them
	int frames;
};

struct Launch {
	const float *samples;
	float *result;
	unsigned *peaks; // of each clip, as peakKey gives them; null if no step needs them
	const int *inputRows, *outputRows, *phaseEnds;
	const Task *tasks;
	char *table;
	long long clipStride;

	int phases, lanes;
	int pitch; // from one frame's rows to the next's
	int size, hop, first, edge;
	float preEmphasis, limit;

	int frames, bands, melMajor;
	float padValue;

	int fromPeak;
	float depth, scale, offset, lowest, highest;

	Clip clips[clipsPerLaunch];
};

// peakKey maps floats to integers of the same order, all above 0, for atomicMax.
__device__ __forceinline__ unsigned peakKey(float x) {
	unsigned bits = __float_as_uint(x);
	return bits >> 31 ? ~bits : bits | 1u << 31;
}

__device__ __forceinline__ float peakOf(unsigned key) { return __uint_as_float(key >> 31 ? key & ~(1u << 31) : ~key); }

// shownAt returns the sample that position i, outside a clip of n samples, shows.
__device__ __forceinline__ int shownAt(int edge, int i, int n) {
	if (edge == Repeat || n == 1) return i < 0 ? 0 : n - 1;
	int period = edge == Reflect ? 2 * n - 2 : 2 * n, turn = edge == Reflect ? period : period - 1;
	i = (i < 0 ? turn - period - i : i) % period;
	return i < n ? i : turn - i;
}

// loadFrames copies each frame into its rows, a frame to a warp. It marks the frames
// that hold a sample which is not a number, or is over the limit.
__device__ __forceinline__ void loadFrames(const Launch &l, Clip clip, int firstFrame, int frames, float *rows, unsigned *bad) {
	const float *samples = l.samples + blockIdx.y * l.clipStride;
	for (int frame = threadIdx.x / warpThreads; frame < frames; frame += threads / warpThreads) {
		float *own = rows + frame * l.pitch;
		int start = (firstFrame + frame) * l.hop + l.first;
		bool good = true;
		auto put = [&](int i, float x) {
			good &= fabsf(x) <= l.limit;
			own[l.inputRows[i]] = x;
		};
		if (start >= 0 && start + l.size <= clip.audio && l.preEmphasis == 0) {
			// With no branches, several loads can wait for memory at once.
#pragma unroll 4
			for (int i = threadIdx.x % warpThreads; i < l.size; i += warpThreads) put(i, samples[start + i]);
		} else {
			for (int i = threadIdx.x % warpThreads; i < l.size; i += warpThreads) {
				int at = start + i;
				if (l.edge != Zeros && (at < 0 || at >= clip.padded)) at = shownAt(l.edge, at, clip.padded);
				float x = 0 <= at && at < clip.audio ? samples[at] : 0;
				if (l.preEmphasis != 0 && 0 < at && at < clip.audio) x = fmaf(-l.preEmphasis, samples[at - 1], x);
				put(i, x);
			}
		}
		if (!good) atomicMax(&bad[frame], 1u);
	}
}

// eachValue calls visit(frame, band, its place in the result) for the block's frames,
// in such an order that neighbouring threads have neighbouring places.
template <class Visit> __device__ __forceinline__ void eachValue(const Launch &l, int frames, Visit visit) {
	long long firstFrame = blockIdx.x * l.lanes;
	float *slot = l.result + blockIdx.y * (long long)l.frames * l.bands;
	if (l.melMajor) {
		int frame = threadIdx.x % l.lanes;
		for (int band = threadIdx.x / l.lanes; band < l.bands && frame < frames; band += threads / l.lanes)
			visit(frame, band, slot[band * (long long)l.frames + firstFrame + frame]);
		return;
	}
	for (int frame = threadIdx.x / warpThreads; frame < frames; frame += threads / warpThreads)
		for (int band = threadIdx.x % warpThreads; band < l.bands; band += warpThreads)
			visit(frame, band, slot[(firstFrame + frame) * l.bands + band]);
}

// framesOfBlock returns how many of the block's frames are among the first so many.
__device__ __forceinline__ int framesOfBlock(const Launch &l, int frames) { return min(frames - (int)blockIdx.x * l.lanes, l.lanes); }

// computeFrames reads the samples once, and writes only the result.
extern "C" __global__ void __launch_bounds__(threads, 2) computeFrames(const __grid_constant__ Launch l) {
	SHARED_MEMORY(rows);
	unsigned *bad = (unsigned *)(rows + l.lanes * l.pitch), *blockPeak = bad + l.lanes;
	const Clip clip = l.clips[blockIdx.y];
	const int frames = framesOfBlock(l, clip.frames), lane = threadIdx.x % l.lanes, worker = threadIdx.x / l.lanes;
	float *own = rows + lane * l.pitch;

	if (frames > 0) {
		if (worker == 0) own[0] = bad[lane] = 0; // row 0 is the row of zeros
		if (threadIdx.x == 0) *blockPeak = 0;
		__syncthreads();
		loadFrames(l, clip, blockIdx.x * l.lanes, frames, rows, bad);
		for (int phase = 0, first = 0; phase < l.phases; first = l.phaseEnds[phase++]) {
			__syncthreads(); // between phases
			for (int i = first + worker; i < l.phaseEnds[phase] && lane < frames; i += threads / l.lanes) {
				const Task task = l.tasks[i];
				runKernel(task.kernel, (char *)own, l.table + task.at, task.count, task.stride, task.gap);
			}
		}
		__syncthreads();
	}

	unsigned peak = 0;
	eachValue(l, framesOfBlock(l, l.frames), [&](int frame, int band, float &result) {
		if (frame >= frames) {
			result = l.padValue;
		} else if (bad[frame]) {
			result = __uint_as_float(0x7fc00000u); // NaN
		} else {
			float x = rows[frame * l.pitch + l.outputRows[band]];
			result = x;
			peak = max(peak, peakKey(x));
		}
	});
	if (l.peaks && frames > 0) {
		atomicMax(blockPeak, peak);
		__syncthreads();
		if (threadIdx.x == 0) atomicMax(&l.peaks[blockIdx.y], *blockPeak);
	}
}

// rescaleFrames is the one step after that, which has to wait for each clip's peak.
extern "C" __global__ void __launch_bounds__(threads) rescaleFrames(const __grid_constant__ Launch l) {
	float peak = l.peaks ? peakOf(l.peaks[blockIdx.y]) : 0;
	float offset = l.fromPeak ? fmaf(-peak, l.scale, l.offset) : l.offset;
	float lowest = l.depth > 0 ? fminf(fmaxf(l.lowest, fmaf(peak - l.depth, l.scale, offset)), l.highest) : l.lowest;
	eachValue(l, framesOfBlock(l, l.clips[blockIdx.y].frames), [&](int, int, float &result) {
		float before = result, after;
		rescale((char *)&after, (char *)&before, 1, l.scale, offset, lowest, l.highest);
		// A clamp changes few values, and the others need not be written. NaN stays.
		if (before < after || before > after) result = after;
	});
}
