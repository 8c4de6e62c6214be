package transformers

// An Output is one key of what a call returns.
type Output struct {
	Name string `json:"name"`
	// Type is NumPy's name for the elements.
	Type string `json:"type"`
	Form Form   `json:"form"`

	content content
	// count gives a mask's leading ones in a row, or the one value of a count.
	count func(size) int
	// width gives the length that a row needs. The longest decides.
	width func(size) int
	// onlyInBatches leaves the output out for a single clip.
	onlyInBatches bool
}

// IsFeatures reports whether o is the spectrogram.
func (o Output) IsFeatures() bool { return o.content == features }

// A Form is how the original hands an output over, if not asked for tensors.
type Form string

// The forms.
const (
	AsArray  Form = "array"  // a NumPy array
	AsTensor Form = "tensor" // a torch tensor
	AsRows   Form = "rows"   // a list with a NumPy array for each clip
	AsList   Form = "list"   // Python's own numbers, in lists
	AsNoise  Form = "noise"  // rows of Gaussian noise, which the caller draws from its own generator
	AsPieces Form = "pieces" // for each row, the clip and the piece of it, or -1 if it is whole
)

type content int

const (
	features content = iota
	mask
	counts
	waveforms
	noise
	longerFlags
	pieceIndex
)

// The types.
const (
	typeFloat = "float32"
	typeInt32 = "int32"
	typeInt64 = "int64"
	typeBool  = "bool"
)

// A size holds the lengths of one row of a batch.
type size struct {
	given   int // the caller's samples
	samples int // those, with any zeros that count as the clip's, after the cut
	width   int // the samples once padded
	frames  int // the clip's own frames in the result
	covered int // the frames over width samples
	room    int // all the frames of the row
}

func (r *recipe) returnFeatures(name string, form Form) {
	r.outputs = append(r.outputs, Output{Name: name, Type: typeFloat, Form: form, content: features})
}

func (r *recipe) returnMask(name, elements string, form Form, ones, width func(size) int) {
	r.outputs = append(r.outputs, Output{Name: name, Type: elements, Form: form, content: mask, count: ones, width: width})
}

// returnFrameMask marks each clip's own frames.
func (r *recipe) returnFrameMask(name, elements string, form Form) {
	r.returnMask(name, elements, form, func(s size) int { return s.frames }, func(s size) int { return s.room })
}

// returnSampleMask marks each clip's own samples.
func (r *recipe) returnSampleMask(name string, form Form) {
	r.returnMask(name, typeInt32, form, func(s size) int { return s.samples }, func(s size) int { return s.width })
}

// returnWindowMask marks the windows, one every hop, that end inside the clip.
func (r *recipe) returnWindowMask(name string, window, hop int) {
	windows := func(samples int) int { return divideUp(max(samples-window+1, 0), hop) }
	r.returnMask(name, typeBool, AsTensor, func(s size) int { return windows(s.samples) }, func(s size) int { return windows(s.width) })
}

func (r *recipe) returnCounts(name string, form Form, count func(size) int) {
	r.outputs = append(r.outputs, Output{Name: name, Type: typeInt64, Form: form, content: counts, count: count})
}
