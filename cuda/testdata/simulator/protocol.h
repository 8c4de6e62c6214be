// What driver.cc asks of device.cc, which is a process of its own so that it can
// run under a sanitizer. Each request is answered with one word.
#include <cstdint>
#include <cstdlib>
#include <unistd.h>

enum Verb : uint64_t { Allocate, Free, SetWords, Upload, Download, LaunchSize, Compute, Rescale };

// Upload and the two launches are followed by `bytes` of data, and Download's answer is.
struct Request {
	Verb verb;
	uint64_t address, bytes, value;
	unsigned grid[2], threads;
};

template <class Move, class Byte> bool moveAll(Move move, int file, Byte *data, size_t bytes) {
	for (ssize_t n; bytes > 0; data += n, bytes -= n)
		if ((n = move(file, data, bytes)) <= 0) return false;
	return true;
}

inline bool readAll(int file, void *data, size_t bytes) { return moveAll(read, file, (char *)data, bytes); }
inline bool writeAll(int file, const void *data, size_t bytes) { return moveAll(write, file, (const char *)data, bytes); }
