package pretrained

import (
	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/configfile"
)

var funASRFormat = format{read: readFunASR}

const funASRStatistics = "am.mvn"

// readFunASR follows WavFrontend, except that it dithers only if the file asks.
func readFunASR(s *source) Model {
	s.keys.Require("frontend")
	configfile.Choice(s.keys, "frontend", "WavFrontend", map[string]bool{"WavFrontend": true, "wav_frontend": true, "WavFrontendOnline": true})
	keys := s.keys.Section("frontend_conf")

	c := melspec.Kaldi(keys.Rate("fs", 16000))
	c.Channel = melspec.MeanOfChannels
	if !keys.Bool("upsacle_samples", true) { // so FunASR spells it
		c.Gain = 0
	}
	keys.KaldiFrames(&c, "frame_length", "frame_shift")
	if !keys.Bool("snip_edges", true) {
		c.STFT.Framing = melspec.MidHop
	}
	c.STFT.Window.Shape = configfile.Choice(keys, "window", "hamming", configfile.KaldiWindows)
	c.Frame.Dither = keys.Float("dither", 0, 0, 1e4)
	c.Mel.Bands = keys.Bands("n_mels", 80)
	c.Stack = keys.LowFrameRate("lfr_m", 1, "lfr_n", 1)

	// FunASR uses the folder's statistics, if it has any, whatever cmvn_file says.
	m := Model{Config: c, Kind: "funasr"}
	if !s.addStatistics(&m, funASRStatistics, keys.Text("cmvn_file", "")) && keys.Given("cmvn_file") {
		keys.Refuse("cmvn_file", "neither that nor %s is in this file's folder", funASRStatistics)
	}
	return m
}
