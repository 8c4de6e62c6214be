package resample

import (
	"fmt"
	"testing"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/kernel/kerneltest"
)

func BenchmarkFill(b *testing.B) {
	set, _ := kernel.Default()
	for name, filter := range filters {
		for _, from := range []int{8000, 14777, 16001, 17123, 22050, 24000, 32000, 44100, 44101, 48000} {
			for _, seconds := range []int{1, 10} {
				src, dst := &window{kerneltest.Noise(1, seconds*from), 0, true}, make([]float32, seconds*16000)
				k, s := key{set, filter, newRatio(int64(from), 16000)}, new(Scratch)
				b.Run(fmt.Sprintf("%s/%d/%ds", name, from, seconds), func(b *testing.B) {
					r := build(k)
					for b.Loop() {
						if !k.hasShortPeriod() { // such a ratio is seldom used twice
							r = build(k)
						}
						r.Fill(s, dst, 0, src, int64(len(dst)))
					}
				})
			}
		}
	}
}
