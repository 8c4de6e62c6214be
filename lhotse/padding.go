package lhotse

import "fmt"

// Padding is what a PaddingCut has besides its id and duration.
type Padding struct {
	SamplingRate int `json:"sampling_rate"`
	// FeatValue is the value of all its features.
	FeatValue float64 `json:"feat_value"`
	// NumFrames, NumFeatures and FrameShift are nil unless it stands for features.
	NumFrames   *int     `json:"num_frames,omitzero"`
	NumFeatures *int     `json:"num_features,omitzero"`
	FrameShift  *float64 `json:"frame_shift,omitzero"`
	// NumSamples is nil unless it stands for audio.
	NumSamples *int64 `json:"num_samples,omitzero"`
	Video      Object `json:"video,omitzero"`
}

func (g *givenCut) completePadding() (*Cut, error) {
	if g.Padding == nil || g.SamplingRate == 0 {
		return nil, fmt.Errorf("cut %q needs a sampling_rate", g.ID)
	}
	return &Cut{ID: g.ID, Duration: g.Duration, Custom: g.Custom, Type: PaddingCut, Padding: g.Padding}, nil
}

func (c *Cut) writtenPadding() any {
	return struct {
		ID       string  `json:"id"`
		Duration float64 `json:"duration"`
		*Padding
		Custom Object `json:"custom,omitzero"`
		Type   string `json:"type"`
	}{c.ID, c.Duration, c.Padding, c.Custom, c.Type}
}
