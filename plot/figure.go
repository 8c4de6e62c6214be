package plot

import (
	"image"
	"math"
	"strings"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/melspec-go/melspec"
)

// Sizes are in pixels: at 72 dots an inch, gonum's point is one.
const (
	dotsPerInch = 72
	margin      = 12
	gap         = 5
	tickLength  = 6
	tickFont    = 14
	labelFont   = 16
	barGap      = 20
	barWidth    = 18
	// barRoom holds the colour bar, its numbers and its unit.
	barRoom = 110
	// tickSpacing is the least distance between the numbers of a vertical axis.
	tickSpacing = 30
)

// figure is the axes and text of a picture, around two empty areas.
type figure struct {
	canvas    *vgimg.Canvas
	axes      *gonum.Plot
	data, bar image.Rectangle
	height    int
}

func newFigure(s *melspec.Spectrogram, o Options) *figure {
	f := &figure{axes: newAxes(s, o), height: o.Height}
	f.canvas = vgimg.NewWith(vgimg.UseWH(vg.Length(o.Width), vg.Length(o.Height)), vgimg.UseDPI(dotsPerInch))
	area := draw.Crop(draw.New(f.canvas), margin, -margin-barRoom, margin, -margin)
	f.axes.Draw(area)
	inner := f.axes.DataCanvas(area)
	pixel := func(l vg.Length) int { return int(math.Round(float64(l))) }
	f.data = image.Rect(pixel(inner.Min.X), f.height-pixel(inner.Max.Y), pixel(inner.Max.X), f.height-pixel(inner.Min.Y))
	f.bar = image.Rect(f.data.Max.X+barGap, f.data.Min.Y, f.data.Max.X+barGap+barWidth, f.data.Max.Y)
	return f
}

func newAxes(s *melspec.Spectrogram, o Options) *gonum.Plot {
	p := gonum.New()
	p.Title.Text, p.Title.Padding = oneLine(o.Title), 2*gap
	p.Title.TextStyle.Font = sans(labelFont)
	for _, axis := range []*gonum.Axis{&p.X, &p.Y} {
		axis.Padding, axis.Label.Padding, axis.Tick.Length = 0, gap, tickLength
		axis.Width, axis.Tick.Width = 1, 1
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = sans(labelFont), sans(tickFont)
	}

	// Frames and bands are cells, so each axis reaches half a cell past the centres.
	step, finest := 1.0, 1.0
	p.X.Label.Text = "Frame"
	if o.FrameSeconds > 0 {
		step, finest, p.X.Label.Text = o.FrameSeconds, 0, "Time (s)"
	}
	p.X.Min, p.X.Max = o.StartSeconds-step/2, o.StartSeconds+step*(float64(s.Frames)-0.5)
	p.X.Tick.Marker = gonum.ConstantTicks(evenTicks(p.X.Min, p.X.Max, finest, o.Width/100))

	room := max(2, (o.Height-100)/tickSpacing)
	p.Y.Min, p.Y.Max = -0.5, float64(s.Bands)-0.5
	p.Y.Label.Text, p.Y.Tick.Marker = "Band", gonum.ConstantTicks(evenTicks(p.Y.Min, p.Y.Max, 1, room))
	if o.Frequencies != nil {
		p.Y.Label.Text, p.Y.Tick.Marker = "Frequency (Hz)", gonum.ConstantTicks(frequencyTicks(o.Frequencies, room))
	}
	return p
}

// labelBar writes to the right of the bar, where gonum cannot put an axis.
func (f *figure) labelBar(low, high float64, unit string) {
	c := draw.New(f.canvas)
	right, bottom, height := vg.Length(f.bar.Max.X), vg.Length(f.height-f.bar.Max.Y), vg.Length(f.bar.Dy())
	numbers := f.axes.Y.Tick.Label
	numbers.XAlign = text.XLeft
	var widest vg.Length
	for _, tick := range evenTicks(low, high, 0, f.bar.Dy()/tickSpacing) {
		y := bottom + height*vg.Length((tick.Value-low)/(high-low))
		c.StrokeLine2(f.axes.Y.Tick.LineStyle, right, y, right+tickLength, y)
		c.FillText(numbers, vg.Point{X: right + tickLength + gap, Y: y + numbers.FontExtents().Descent}, tick.Label)
		widest = max(widest, numbers.Width(tick.Label))
	}
	label := f.axes.Y.Label.TextStyle
	label.Rotation, label.XAlign, label.YAlign = math.Pi/2, text.XCenter, text.YTop
	c.FillText(label, vg.Point{X: min(right+tickLength+2*gap+widest, c.Max.X-labelFont-gap), Y: bottom + height/2}, oneLine(unit))
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// oneLine keeps a caller's text from pushing the axes off the canvas.
func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
