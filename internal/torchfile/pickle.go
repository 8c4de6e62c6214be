package torchfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// The instructions of pickle protocol 2 that describe a tensor.
const (
	opProto        = 0x80
	opStop         = '.'
	opMark         = '('
	opGlobal       = 'c'
	opReduce       = 'R'
	opPersistentID = 'Q'
	opString       = 'X'
	opUint8        = 'K'
	opUint16       = 'M'
	opInt32        = 'J'
	opLong         = 0x8A
	opTrue         = 0x88
	opFalse        = 0x89
	opTuple        = 't'
	opEmptyTuple   = ')'
	opTuple1       = 0x85
	opTuple2       = 0x86
	opTuple3       = 0x87
	opPut8         = 'q'
	opPut32        = 'r'
	opGet8         = 'h'
	opGet32        = 'j'
)

// operandBytes is the size of the number that follows an instruction.
var operandBytes = [256]uint8{
	opProto: 1, opString: 4, opUint8: 1, opUint16: 2, opInt32: 4, opLong: 1,
	opPut8: 1, opPut32: 4, opGet8: 1, opGet32: 4,
}

// The stack holds these types, and int64, bool and string.
type (
	mark   struct{}
	tuple  []any
	global struct{ module, name string }
	// call is a function call that is recorded and never made.
	call struct{ function, arguments any }
)

var (
	rebuildTensor = global{"torch._utils", "_rebuild_tensor_v2"}
	floatStorage  = global{"torch", "FloatStorage"}
	orderedDict   = global{"collections", "OrderedDict"}

	errNotTensor = errors.New("the pickle does not describe a single tensor")
)

type unpickler struct {
	rest  []byte
	stack []any
	memo  map[uint64]any
}

func unpickle(pickle []byte) (any, error) {
	u := unpickler{rest: pickle, stack: make([]any, 0, 16), memo: map[uint64]any{}}
	for len(u.rest) > 0 {
		op := u.rest[0]
		instruction, ok := u.take(1 + uint64(operandBytes[op]))
		if !ok {
			break
		}
		if op == opStop && len(u.stack) == 1 {
			return u.stack[0], nil
		}
		if err := u.step(op, littleEndian(instruction[1:])); err != nil {
			return nil, err
		}
	}
	return nil, errNotTensor
}

func (u *unpickler) step(op byte, operand uint64) error {
	var value any
	ok := true
	switch op {
	case opProto:
		if operand > 3 {
			return fmt.Errorf("pickle protocol %d is not supported: save with torch.save's default", operand)
		}
		return nil
	case opMark:
		value = mark{}
	case opTrue, opFalse:
		value = op == opTrue
	case opUint8, opUint16, opInt32:
		value = int64(int32(operand))
	case opLong:
		value, ok = u.takeLong(operand)
	case opString:
		var text []byte
		text, ok = u.take(operand)
		value = string(text)
	case opGlobal:
		g := global{module: u.takeLine(), name: u.takeLine()}
		if g != rebuildTensor && g != floatStorage && g != orderedDict {
			return fmt.Errorf("%.100q is not supported: only a plain float32 tensor is", g.module+"."+g.name)
		}
		value = g
	case opEmptyTuple:
		value = tuple{}
	case opTuple1, opTuple2, opTuple3:
		value, ok = u.pop(int(op-opTuple1) + 1)
	case opTuple:
		value, ok = u.popToMark()
	case opReduce:
		var pair tuple
		if pair, ok = u.pop(2); ok {
			value = call{function: pair[0], arguments: pair[1]}
		}
	case opPersistentID:
		return nil // the tuple that names the storage stands for it
	case opPut8, opPut32:
		if ok = len(u.stack) > 0; ok {
			u.memo[operand] = u.stack[len(u.stack)-1]
			return nil
		}
	case opGet8, opGet32:
		value, ok = u.memo[operand]
	default:
		return fmt.Errorf("%w: it has the instruction %#02x", errNotTensor, op)
	}
	if !ok {
		return errNotTensor
	}
	u.stack = append(u.stack, value)
	return nil
}

func (u *unpickler) take(n uint64) (taken []byte, ok bool) {
	if n > uint64(len(u.rest)) {
		return nil, false
	}
	taken, u.rest = u.rest[:n], u.rest[n:]
	return taken, true
}

func (u *unpickler) takeLine() string {
	var line []byte
	line, u.rest, _ = bytes.Cut(u.rest, []byte("\n"))
	return string(line)
}

func (u *unpickler) takeLong(size uint64) (int64, bool) {
	digits, ok := u.take(size)
	if !ok || size > 8 {
		return 0, false
	}
	unused := 64 - 8*size
	return int64(littleEndian(digits)<<unused) >> unused, true
}

func (u *unpickler) pop(n int) (tuple, bool) {
	keep := len(u.stack) - n
	if keep < 0 {
		return nil, false
	}
	top := slices.Clone(u.stack[keep:])
	u.stack = u.stack[:keep]
	return top, true
}

func (u *unpickler) popToMark() (tuple, bool) {
	for i, value := range slices.Backward(u.stack) {
		if value == (mark{}) {
			top, _ := u.pop(len(u.stack) - i)
			return top[1:], true
		}
	}
	return nil, false
}

func littleEndian(digits []byte) uint64 {
	var wide [8]byte
	copy(wide[:], digits)
	return binary.LittleEndian.Uint64(wide[:])
}

// view is a tensor as the pickle describes it, counted in values.
type view struct {
	storageKey     string
	offset         int
	shape, strides []int
}

// parseView expects _rebuild_tensor_v2(storage, offset, shape, strides,
// requires_grad, hooks), where storage is ("storage", type, key, device, size).
func parseView(pickle []byte) (view, error) {
	value, err := unpickle(pickle)
	if err != nil {
		return view{}, err
	}
	rebuild, _ := value.(call)
	arguments, _ := rebuild.arguments.(tuple)
	if rebuild.function != rebuildTensor || len(arguments) != 6 {
		return view{}, errNotTensor
	}
	storage, _ := arguments[0].(tuple)
	if len(storage) != 5 || storage[0] != "storage" || storage[1] != floatStorage {
		return view{}, errNotTensor
	}
	key, keyOK := storage[2].(string)
	offset, offsetOK := sizes(arguments[1:2])
	shape, shapeOK := sizes(arguments[2])
	strides, stridesOK := sizes(arguments[3])
	if !keyOK || !offsetOK || !shapeOK || !stridesOK || len(shape) != len(strides) {
		return view{}, errors.New("the tensor has a bad storage key, offset, shape or strides")
	}
	return view{storageKey: key, offset: offset[0], shape: shape, strides: strides}, nil
}

func sizes(value any) ([]int, bool) {
	items, ok := value.(tuple)
	if !ok || len(items) > maxAxes {
		return nil, false
	}
	list := make([]int, len(items))
	for i, item := range items {
		n, ok := item.(int64)
		if !ok || n < 0 || n > math.MaxInt32 {
			return nil, false
		}
		list[i] = int(n)
	}
	return list, true
}
