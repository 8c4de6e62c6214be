package audiofile

import "fmt"

// A Repair is a place where audio was missing or could not be decoded.
// Inside the audio, silence stands in for it; at the end, the audio just stops.
type Repair struct {
	// Start is the first sample that is lost, counted from the start of the file.
	Start int64
	// Length counts the samples lost from each channel. It is -1 if the file does not tell.
	Length int64
	// Cause says what was wrong, and at which byte if that is known.
	Cause string
}

func (r Repair) String() string {
	if r.Length < 0 {
		return fmt.Sprintf("audio lost at sample %d: %s", r.Start, r.Cause)
	}
	return fmt.Sprintf("%d samples lost at sample %d: %s", r.Length, r.Start, r.Cause)
}

// Repairs lists, in order, what has been mended in the part of the selection that has been read.
// It is empty for a whole file. Selecting a range starts a new list, and Close keeps it.
func (r *Reader) Repairs() []Repair { return r.repairs }
