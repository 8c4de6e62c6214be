package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

const (
	magic = "\x93NUMPY"
	// These three are NumPy's: its limit on axes, the multiple at which data
	// starts, and the room that it leaves for the first size to grow.
	maxAxes      = 64
	alignment    = 64
	growthDigits = 21

	maxHeaderBytes = 1 << 16
)

// header describes the stored array.
type header struct {
	shape     []int
	order     binary.ByteOrder
	valueSize int
	fortran   bool
}

func formatHeader(shape []int) ([]byte, error) {
	if len(shape) > maxAxes {
		return nil, fmt.Errorf("%d axes are more than NumPy's limit of %d", len(shape), maxAxes)
	}
	sizes := make([]string, len(shape))
	for i, size := range shape {
		if size < 0 {
			return nil, fmt.Errorf("axis %d has the negative size %d", i, size)
		}
		sizes[i] = strconv.Itoa(size)
	}
	tuple := strings.Join(sizes, ", ")
	if len(shape) == 1 {
		tuple += ","
	}
	text := "{'descr': '<f4', 'fortran_order': False, 'shape': (" + tuple + "), }"
	if len(shape) > 0 {
		text += strings.Repeat(" ", growthDigits-len(sizes[0]))
	}
	const prefix = magic + "\x01\x00"
	text += strings.Repeat(" ", alignment-(len(prefix)+2+len(text)+1)%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(prefix), uint16(len(text))), text...), nil
}

// readHeader leaves r at the first value.
func readHeader(r io.Reader) (header, error) {
	var start [len(magic) + 2]byte
	if err := readFull(r, start[:]); err != nil {
		return header{}, err
	}
	if string(start[:2]) == "PK" {
		return header{}, errors.New("this is a zip archive such as .npz, not a .npy file")
	}
	if string(start[:len(magic)]) != magic {
		return header{}, errors.New("not a .npy file")
	}
	var length [4]byte
	lengthField := length[:]
	switch version := start[len(magic)]; version {
	case 1:
		lengthField = length[:2]
	case 2, 3:
	default:
		return header{}, fmt.Errorf("format version %d is not supported", version)
	}
	if err := readFull(r, lengthField); err != nil {
		return header{}, err
	}
	n := binary.LittleEndian.Uint32(length[:])
	if n > maxHeaderBytes {
		return header{}, fmt.Errorf("a header of %d bytes is above the limit of %d", n, maxHeaderBytes)
	}
	text := make([]byte, n)
	if err := readFull(r, text); err != nil {
		return header{}, err
	}
	return parseHeader(string(text))
}

// The header is a Python dict. Other writers vary its quotes, spaces and order.
var (
	descrEntry   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|\[)`)
	fortranEntry = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeEntry   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

func parseHeader(text string) (header, error) {
	descr := descrEntry.FindStringSubmatch(text)
	fortran := fortranEntry.FindStringSubmatch(text)
	shape := shapeEntry.FindStringSubmatch(text)
	if descr == nil || fortran == nil || shape == nil {
		return header{}, errors.New("the header lacks descr, fortran_order or shape")
	}
	h := header{order: binary.LittleEndian, fortran: fortran[1] == "True"}
	switch descr[1] {
	case "<f4", ">f4":
		h.valueSize = 4
	case "<f8", ">f8":
		h.valueSize = 8
	case "":
		return header{}, errors.New("structured arrays are not supported")
	default:
		return header{}, fmt.Errorf("dtype %q is not supported: save the array as float32 or float64", descr[1])
	}
	if descr[1][0] == '>' {
		h.order = binary.BigEndian
	}
	sizes := strings.Fields(strings.ReplaceAll(shape[1], ",", " "))
	if len(sizes) > maxAxes {
		return header{}, fmt.Errorf("%d axes are more than NumPy's limit of %d", len(sizes), maxAxes)
	}
	h.shape = make([]int, len(sizes))
	for i, field := range sizes {
		size, err := strconv.Atoi(strings.TrimSuffix(field, "L")) // Python 2 wrote 80L
		if err != nil || size < 0 {
			return header{}, fmt.Errorf("the shape has the bad size %q", field)
		}
		h.shape[i] = size
	}
	return h, nil
}
