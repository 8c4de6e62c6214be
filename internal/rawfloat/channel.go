package rawfloat

// Channel returns one channel of interleaved samples, in dst if it has the
// capacity. dst may start where src does.
func Channel(dst, src []float32, channel, channels int) []float32 {
	dst = Resize(dst, len(src)/channels)
	for i := range dst {
		dst[i] = src[i*channels+channel]
	}
	return dst
}
