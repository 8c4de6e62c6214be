package cuda

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/engine"
	"github.com/melspec-go/melspec/internal/kernel"
)

// ptx is compiled from the sources in device/ by .ci/cuda.
//
//go:embed device/kernels.ptx
var ptx string

// These constants and types are as in device/batch.cu.
const threads, warpThreads, clipsPerLaunch = 256, 32, 256

type clip struct{ audio, padded, frames int32 }

type launch struct {
	samples, result, peaks           Pointer
	inputRows, outputRows, phaseEnds Pointer
	tasks, table                     Pointer
	clipStride                       int64

	phases, lanes, pitch   int32
	size, hop, first, edge int32
	preEmphasis, limit     float32

	frames, bands, melMajor int32
	padValue                float32

	fromPeak                              int32
	depth, scale, offset, lowest, highest float32

	clips [clipsPerLaunch]clip
	_     int32 // C rounds the size up to that of a pointer
}

// A program is a pipeline's tables on a card.
type program struct {
	card                *card
	tables              Pointer
	fixed               launch // what every launch has
	sharedBytes         int
	rescales, needsPeak bool
}

// checkSupported names the settings that the kernels lack.
func checkSupported(c melspec.Config, p *engine.Pipeline) error {
	var fields []string
	channel, _ := c.Channel.Index()
	for name, on := range map[string]bool{
		"Channel": channel > 0, "Level": c.Level.Target != 0, "Fill": c.Fill != "", "Frame.Dither": c.Frame.Dither != 0,
		"PCEN": c.PCEN != melspec.PCENConfig{}, "Cepstrum": c.Cepstrum.Coefficients != 0,
		"Normalize": c.Normalize.PerClip != "" || c.Normalize.Means != nil, "FixedFrames": c.FixedFrames != 0,
		"Deltas": c.Deltas.Order != 0, "Stack": c.Stack.Stride != 0,
	} {
		if on {
			fields = append(fields, name)
		}
	}
	if _, ok := onlyRescale(p); !ok && fields == nil {
		fields = []string{"a step after the logarithm"}
	}
	if slices.Sort(fields); fields != nil {
		return fmt.Errorf("%w: %s", ErrUnsupported, strings.Join(fields, ", "))
	}
	return nil
}

// onlyRescale returns the pipeline's one step, which is zero if it has none, or false
// if it has any other.
func onlyRescale(p *engine.Pipeline) (r engine.Rescale, ok bool) {
	steps := engine.JoinRescales(p.Steps)
	if len(steps) == 1 {
		r, ok = steps[0].(engine.Rescale)
	}
	return r, ok || len(steps) == 0
}

func loadProgram(c *card, p *engine.Pipeline) (*program, error) {
	lanes, pitch, bytes := chooseLanes(p.Code.Rows, c.sharedBytes)
	if bytes > c.sharedBytes {
		return nil, fmt.Errorf("%w: STFT.NFFT is too large; a frame needs %d bytes of shared memory, and this card has %d", ErrUnsupported, bytes, c.sharedBytes)
	}
	tasks := p.Code.Tasks()
	r, _ := onlyRescale(p)
	lowest, highest := r.Limits()
	g := &program{card: c, sharedBytes: bytes, rescales: r.Scale != 0, needsPeak: r.Needs().Peak, fixed: launch{
		phases: int32(len(tasks.Phases)), lanes: int32(lanes), pitch: int32(pitch),
		size: int32(p.Frames.Size), hop: int32(p.Frames.Hop), first: int32(p.Frames.First), edge: int32(p.Frames.Edge),
		preEmphasis: p.PreEmphasis, limit: min(p.Limit*(1+p.PreEmphasis), math.MaxFloat32), bands: int32(p.Bands),
		fromPeak: boolWord(r.FromPeak), depth: float32(r.Depth), scale: float32(r.Scale), offset: float32(r.Offset),
		lowest: float32(lowest), highest: float32(highest),
	}}
	return g, c.use(func() error { return g.uploadTables(p.Code.Code, tasks) })
}

// chooseLanes returns how many frames a block takes, the distance between their rows
// in words, and the shared memory that comes to.
func chooseLanes(rows, mostBytes int) (lanes, pitch, bytes int) {
	for lanes = warpThreads; ; lanes /= 2 {
		// Shared memory has 32 banks. This pitch spreads the frames evenly over them,
		// so that a warp's threads seldom wait for the same one.
		spacing := warpThreads / lanes
		pitch = rows + (spacing-rows%warpThreads+warpThreads)%warpThreads
		bytes = 4 * (lanes*pitch + lanes + 1)
		// Two blocks should fit, so that one computes while the other waits.
		if bytes <= mostBytes/2 || lanes == 1 {
			return lanes, pitch, bytes
		}
	}
}

func (g *program) uploadTables(code *kernel.Code, tasks kernel.Tasks) (err error) {
	var list, ends []uint32
	for _, phase := range tasks.Phases {
		for _, t := range phase {
			list = append(list, uint32(t.Kernel), uint32(t.At), uint32(t.Count), uint32(t.Stride), uint32(t.Gap))
		}
		ends = append(ends, uint32(len(list)/5))
	}
	tables := [][]uint32{words(code.Inputs), words(code.Outputs), ends, list, tasks.Table}
	all := slices.Concat(tables...)
	if g.tables, err = g.card.allocate(len(all), threadStream); err != nil {
		return err
	}
	at := g.tables
	for i, place := range []*Pointer{&g.fixed.inputRows, &g.fixed.outputRows, &g.fixed.phaseEnds, &g.fixed.tasks, &g.fixed.table} {
		*place, at = at, at.plus(len(tables[i]))
	}
	// Once the copy is done, any stream may use them.
	return cmp.Or(upload(g.card, g.tables, all, threadStream), g.card.check("copying the tables", g.card.WaitForStream(threadStream)))
}

func words(rows []kernel.Row) (list []uint32) {
	for _, r := range rows {
		list = append(list, uint32(r))
	}
	return list
}

func boolWord(on bool) int32 {
	if on {
		return 1
	}
	return 0
}

// enqueue needs the card's context to be current. The clips' lengths travel with
// each launch, so nothing is copied to the device beforehand.
func (g *program) enqueue(stream Stream, dst, samples Pointer, stride int, clips []clip, batch melspec.Batch, padValue float32) (err error) {
	l := g.fixed
	l.samples, l.result, l.clipStride = samples, dst, int64(stride)
	l.frames, l.melMajor, l.padValue = int32(batch.Frames), boolWord(batch.MelMajor), padValue
	if g.needsPeak {
		if l.peaks, err = g.card.allocate(clipsPerLaunch, stream); err != nil {
			return err
		}
		defer g.card.Free(l.peaks, stream)
	}
	for some := range slices.Chunk(clips, clipsPerLaunch) {
		copy(l.clips[:], some)
		var s status
		if g.needsPeak {
			s = g.card.SetWords(l.peaks, 0, clipsPerLaunch, stream)
		}
		if s == 0 {
			s = g.launch(g.card.compute, &l, len(some), g.sharedBytes, stream)
		}
		if s == 0 && g.rescales {
			s = g.launch(g.card.rescale, &l, len(some), 0, stream)
		}
		if s != 0 {
			return g.card.check("launching the kernels", s)
		}
		l.samples, l.result = l.samples.plus(len(some)*stride), l.result.plus(len(some)*batch.Frames*batch.Bands)
	}
	return nil
}

func (g *program) launch(function uintptr, l *launch, clips, sharedBytes int, stream Stream) status {
	blocks, parameter := (l.frames-1)/l.lanes+1, unsafe.Pointer(l)
	return g.card.Launch(function, uint32(blocks), uint32(clips), 1, threads, 1, 1, uint32(sharedBytes), stream, &parameter, 0)
}
