package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/plot"
)

func setUpPlot(flags *pflag.FlagSet) action {
	output := flags.StringP("output", "o", "", "the .png `file` to write")
	read, front, part := newReadOptions(flags), newFrontEnd(flags, "librosa"), newExcerpt(flags)
	var o plot.Options
	flags.StringVar(&o.Title, "title", "", "the `text` above the picture")
	flags.IntVar(&o.Width, "width", 1200, "the width in `pixels`")
	flags.IntVar(&o.Height, "height", 450, "the height in `pixels`")
	return func(ctx context.Context, c console, args []string) error {
		if len(args) != 1 || *output == "" {
			return usagef("plot takes one input, and the output after -o")
		}
		if err := cmp.Or(checkExtension(*output, ".png"), part.check()); err != nil {
			return err
		}
		if err := plot.CheckSize(o.Width, o.Height); err != nil {
			return usagef("--width and --height: %w", err)
		}
		if err := front.prepare(c); err != nil {
			return err
		}
		return front.convert(ctx, read, *output, args[0], *part, func(out *os.File, in input) error { return draw(ctx, out, in, part.offset, o) })
	}
}

func draw(ctx context.Context, out *os.File, in input, offset float64, o plot.Options) error {
	var view overview
	if err := emitFeatures(ctx, in.processor, in, filepath.Dir(out.Name()), view.add); err != nil {
		return err
	}
	if view.Frames == 0 {
		return errors.New("the audio is shorter than one frame")
	}
	if offset < 0 {
		offset += float64(in.Info().Length) / float64(in.Info().SampleRate)
	}
	label(&o, in.processor)
	o.StartSeconds += offset + o.FrameSeconds*float64(view.group-1)/2
	o.FrameSeconds *= float64(view.group)
	buffered := bufio.NewWriter(out)
	if err := plot.WritePNG(buffered, &view.Spectrogram, o); err != nil {
		return err
	}
	return buffered.Flush()
}

// label sets the axes and the unit, as far as they still mean anything.
func label(o *plot.Options, p *melspec.Processor) {
	c := p.Config()
	o.StartSeconds = p.FrameTime(0).Seconds()
	o.FrameSeconds = float64(c.STFT.HopLength) * float64(max(c.Stack.Stride, 1)) / float64(c.SampleRate)
	hz := p.MelBank().Frequencies()
	rising := slices.IsSorted(hz) && len(slices.Compact(slices.Clone(hz))) == len(hz)
	if c.Cepstrum.Coefficients == 0 && len(hz) == p.Bands() && rising {
		o.Frequencies = hz
	}
	quantity := map[float64]string{1: "Magnitude", 2: "Power"}[c.Power]
	switch {
	case c.Cepstrum.Coefficients > 0:
		o.Unit = "MFCC"
	case c.Normalize.PerClip != "" || c.Normalize.Means != nil || c.Rescale != melspec.RescaleConfig{}:
		o.Unit = "Normalised value"
	case c.PCEN != melspec.PCENConfig{}:
		o.Unit = "PCEN"
	case c.Log.Unit == melspec.PowerDB || c.Log.Unit == melspec.AmplitudeDB:
		o.Unit = "dB"
	case c.Log.Unit != "":
		o.Unit = strings.TrimSpace(string(c.Log.Unit) + " " + strings.ToLower(quantity))
	default:
		o.Unit = quantity
	}
}

// An overview holds the means of groups of frames, so that its size is bounded.
type overview struct {
	melspec.Spectrogram
	group, seen int64
	sums        []float64
}

func (v *overview) add(piece *melspec.Spectrogram, total int64) error {
	const maxFrames = 1 << 14 // twice the widest picture
	if v.sums == nil {
		v.group, v.Bands, v.sums = 1+total/maxFrames, piece.Bands, make([]float64, piece.Bands)
	}
	for t := range piece.Frames {
		for m, value := range piece.Frame(t) {
			v.sums[m] += float64(value)
		}
		if v.seen++; v.seen%v.group != 0 && v.seen != total {
			continue
		}
		for _, sum := range v.sums {
			v.Data = append(v.Data, float32(sum/float64((v.seen-1)%v.group+1)))
		}
		clear(v.sums)
		v.Frames++
	}
	return nil
}
