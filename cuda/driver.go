package cuda

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"unsafe"
)

// A status is a CUresult.
type status int32

// driver holds the calls of NVIDIA's driver API. Each tag is the symbol that cuda.h gives the call.
type driver struct {
	Init            func(flags uint32) status                                                                                                                 `symbol:"cuInit"`
	ErrorString     func(s status, text **byte) status                                                                                                        `symbol:"cuGetErrorString"`
	DeviceGet       func(device *int32, ordinal int32) status                                                                                                 `symbol:"cuDeviceGet"`
	DeviceAttribute func(value *int32, attribute, device int32) status                                                                                        `symbol:"cuDeviceGetAttribute"`
	RetainContext   func(context *uintptr, device int32) status                                                                                               `symbol:"cuDevicePrimaryCtxRetain"`
	PushContext     func(context uintptr) status                                                                                                              `symbol:"cuCtxPushCurrent_v2"`
	PopContext      func(context *uintptr) status                                                                                                             `symbol:"cuCtxPopCurrent_v2"`
	LoadModule      func(module *uintptr, image string) status                                                                                                `symbol:"cuModuleLoadData"`
	GetFunction     func(function *uintptr, module uintptr, name string) status                                                                               `symbol:"cuModuleGetFunction"`
	SetAttribute    func(function uintptr, attribute, value int32) status                                                                                     `symbol:"cuFuncSetAttribute"`
	CreatePool      func(pool *uintptr, properties *poolProperties) status                                                                                    `symbol:"cuMemPoolCreate"`
	SetPoolValue    func(pool uintptr, attribute int32, value *uint64) status                                                                                 `symbol:"cuMemPoolSetAttribute"`
	Allocate        func(memory *Pointer, bytes uint64, pool uintptr, stream Stream) status                                                                   `symbol:"cuMemAllocFromPoolAsync"`
	Free            func(memory Pointer, stream Stream) status                                                                                                `symbol:"cuMemFreeAsync"`
	SetWords        func(memory Pointer, value uint32, count uint64, stream Stream) status                                                                    `symbol:"cuMemsetD32Async"`
	CopyToDevice    func(dst Pointer, src unsafe.Pointer, bytes uint64, stream Stream) status                                                                 `symbol:"cuMemcpyHtoDAsync_v2"`
	CopyToHost      func(dst unsafe.Pointer, src Pointer, bytes uint64, stream Stream) status                                                                 `symbol:"cuMemcpyDtoHAsync_v2"`
	WaitForStream   func(stream Stream) status                                                                                                                `symbol:"cuStreamSynchronize"`
	WaitForAll      func() status                                                                                                                             `symbol:"cuCtxSynchronize"`
	Launch          func(function uintptr, gridX, gridY, gridZ, x, y, z, sharedBytes uint32, stream Stream, parameters *unsafe.Pointer, extra uintptr) status `symbol:"cuLaunchKernel"`
}

// Values from cuda.h.
const (
	computeCapabilityMajor = 75
	computeCapabilityMinor = 76
	mostSharedBytesOptIn   = 97
	mostDynamicSharedBytes = 8
	poolReleaseThreshold   = 4
	pinnedAllocation       = 1
	locationDevice         = 1

	// threadStream is CU_STREAM_PER_THREAD, on which calls from different goroutines do not wait for each other.
	threadStream Stream = 2
)

// poolProperties is CUmemPoolProps.
type poolProperties struct {
	allocationType, _, locationType, device int32
	_                                       [72]byte
}

var loadDriver = sync.OnceValues(func() (*driver, error) {
	d := new(driver)
	err := d.bind()
	if err == nil {
		err = d.check("starting the driver", d.Init(0))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoGPU, err)
	}
	return d, nil
})

func (d *driver) check(doing string, s status) error {
	if s == 0 {
		return nil
	}
	var text *byte
	d.ErrorString(s, &text)
	return fmt.Errorf("melspec: cuda: %s: %s (error %d)", doing, goString(text), s)
}

// A card is a GPU with our kernels loaded. It lasts as long as the process.
type card struct {
	*driver
	context, pool    uintptr
	compute, rescale uintptr
	sharedBytes      int // the most that a block may have
}

var cards struct {
	sync.Mutex
	byOrdinal map[int]*card
}

func openCard(ordinal int) (*card, error) {
	d, err := loadDriver()
	if err != nil {
		return nil, err
	}
	cards.Lock()
	defer cards.Unlock()
	if cards.byOrdinal == nil {
		cards.byOrdinal = map[int]*card{}
	}
	if cards.byOrdinal[ordinal] == nil {
		c := &card{driver: d}
		if err := c.start(ordinal); err != nil {
			return nil, err
		}
		cards.byOrdinal[ordinal] = c
	}
	return cards.byOrdinal[ordinal], nil
}

func (c *card) start(ordinal int) error {
	var device, major, minor, shared int32
	if ordinal != int(int32(ordinal)) || c.DeviceGet(&device, int32(ordinal)) != 0 {
		return fmt.Errorf("%w: there is no device %d", ErrNoGPU, ordinal)
	}
	err := c.check("asking about the device", cmp.Or(c.DeviceAttribute(&major, computeCapabilityMajor, device),
		c.DeviceAttribute(&minor, computeCapabilityMinor, device), c.DeviceAttribute(&shared, mostSharedBytesOptIn, device)))
	if err != nil {
		return err
	}
	if 10*major+minor < 75 {
		return fmt.Errorf("%w: device %d has compute capability %d.%d, and 7.5 is needed", ErrNoGPU, ordinal, major, minor)
	}
	c.sharedBytes = int(shared)
	// The primary context is the one that PyTorch and the CUDA runtime use, so their pointers are valid in it.
	if err := c.check("opening the device", c.RetainContext(&c.context, device)); err != nil {
		return err
	}
	return c.use(func() error {
		var module uintptr
		if err := c.check("loading the kernels, which need a driver for CUDA 12", c.LoadModule(&module, ptx)); err != nil {
			return err
		}
		// The pool keeps enough that a usual batch never has to ask the system for memory.
		kept := uint64(512 << 20)
		return c.check("preparing the kernels", cmp.Or(
			c.GetFunction(&c.compute, module, "computeFrames"),
			c.GetFunction(&c.rescale, module, "rescaleFrames"),
			c.SetAttribute(c.compute, mostDynamicSharedBytes, shared),
			c.CreatePool(&c.pool, &poolProperties{allocationType: pinnedAllocation, locationType: locationDevice, device: device}),
			c.SetPoolValue(c.pool, poolReleaseThreshold, &kept)))
	})
}

// use runs work with the card's context current, which is a state of the system's thread.
func (c *card) use(work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := c.check("selecting the device", c.PushContext(c.context)); err != nil {
		return err
	}
	defer c.PopContext(new(uintptr))
	return work()
}

func (c *card) allocate(words int, stream Stream) (memory Pointer, err error) {
	err = c.check(fmt.Sprintf("allocating %d bytes", 4*words), c.Allocate(&memory, 4*uint64(max(words, 1)), c.pool, stream))
	return memory, err
}

// upload copies values, whose size is a multiple of a word. From memory that is not
// page-locked, as Go's is not, the driver has read them all before it returns.
func upload[T any](c *card, dst Pointer, values []T, stream Stream) error {
	bytes := uint64(len(values)) * uint64(unsafe.Sizeof(values[0]))
	return c.check("copying to the device", c.CopyToDevice(dst, unsafe.Pointer(unsafe.SliceData(values)), bytes, stream))
}

// download waits for the stream, and fills dst.
func (c *card) download(dst []float32, src Pointer, stream Stream) error {
	return c.check("running the kernels", cmp.Or(c.CopyToHost(unsafe.Pointer(unsafe.SliceData(dst)), src, 4*uint64(len(dst)), stream), c.WaitForStream(stream)))
}
