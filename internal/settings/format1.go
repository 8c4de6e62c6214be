package settings

import (
	"strings"

	"github.com/melspec-go/melspec"
)

// useFormat1 takes the preset back to the first release, in which a flag changed
// only what it named, except that torchaudio's hop followed its window.
func (d *draft) useFormat1(preset string) {
	c := &d.reference
	c.Channel = melspec.MeanOfChannels
	if c.STFT.Framing == melspec.NearestHops {
		c.STFT.Framing = melspec.MidHop
	}
	if c.Resampling == melspec.ResampleFFmpeg {
		c.Resampling = melspec.ResampleKaiser
	}
	if !strings.HasPrefix(preset, "torchaudio") {
		d.name, d.isModel = "", false
	}
}
