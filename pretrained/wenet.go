package pretrained

import (
	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/configfile"
)

var wenetFormat = format{read: readWeNet}

const wenetStatistics = "global_cmvn"

// readWeNet follows WeNet's data set at inference, which never dithers.
func readWeNet(s *source) Model {
	data := s.keys.Section("dataset_conf")
	c := melspec.Kaldi(data.Section("resample_conf").Rate("resample_rate", 16000))
	c.Channel = melspec.OnlyChannel(data.Section("singal_channel_conf").Int("channel", 0, 0, melspec.MaxChannels-1)) // so WeNet spells it

	name := configfile.Choice(data, "feats_type", "fbank", map[string]string{"fbank": "fbank_conf", "mfcc": "mfcc_conf"})
	data.Require(name) // other tools have a dataset_conf too
	keys := data.Section(name)
	keys.KaldiFrames(&c, "frame_length", "frame_shift")
	c.Mel.Bands = keys.Bands("num_mel_bins", 23)
	if name == "mfcc_conf" {
		setKaldiFrequencies(keys, &c, "low_freq", "high_freq", 0)
		c.Cepstrum = melspec.CepstrumConfig{Coefficients: keys.Int("num_ceps", 40, 1, c.Mel.Bands), Lifter: 22}
	} else {
		c.STFT.Window.Shape = configfile.Choice(keys, "window_type", "povey", configfile.KaldiWindows)
	}
	keys.Ignore("dither")
	keys.RefuseUnknown()

	m := Model{Config: c, Kind: "wenet"}
	names := s.keys // where the file was named before there was a cmvn_conf
	if s.keys.Has("cmvn") {
		if s.keys.Text("cmvn", "") != "global_cmvn" {
			return m
		}
		names = s.keys.Section("cmvn_conf")
	} else if !names.Given("cmvn_file") {
		return m
	}
	if !s.addStatistics(&m, wenetStatistics, names.Text("cmvn_file", "")) {
		names.Refuse("cmvn_file", "neither that nor %s is in this file's folder", wenetStatistics)
	}
	return m
}
