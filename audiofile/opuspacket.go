package audiofile

// opusDuration returns a packet's duration in ticks of opusClock (RFC 6716, 3.1), or 0 if it is too short to say.
func opusDuration(packet []byte) int64 {
	if len(packet) == 0 {
		return 0
	}
	var frame int64
	switch config := packet[0] >> 3; {
	case config < 12: // SILK
		frame = [...]int64{480, 960, 1920, 2880}[config&3]
	case config < 16: // hybrid
		frame = 480 << (config & 1)
	default: // CELT
		frame = 120 << (config & 3)
	}
	switch code := packet[0] & 3; {
	case code == 0:
		return frame
	case code < 3:
		return 2 * frame
	case len(packet) < 2:
		return 0
	}
	return int64(packet[1]&63) * frame
}

// undelimit takes a self-delimiting packet (RFC 6716, appendix B) from the start of data and appends its
// ordinary form to dst, which is the same without the last length field. It also returns the rest of data.
func undelimit(dst, data []byte) (packet, rest []byte, ok bool) {
	pos := 0
	next := func() int {
		if pos++; pos > len(data) {
			return 0
		}
		return int(data[pos-1])
	}
	length := func() int {
		n := next()
		if n >= 252 {
			n += 4 * next()
		}
		return n
	}

	size, alike := 0, 1 // the last length holds for this many frames
	switch next() & 3 {
	case 1:
		alike = 2
	case 2:
		size = length()
	case 3:
		const variable, padded = 0x80, 0x40
		count := next()
		for more := count&padded != 0; more; {
			n := next()
			size, more = size+min(n, 254), n == 255
		}
		if alike = count & 63; count&variable != 0 {
			for ; alike > 1; alike-- {
				size += length()
			}
		}
	}
	header := pos
	size += alike * length()
	if pos+size > len(data) {
		return dst, nil, false
	}
	return append(append(dst, data[:header]...), data[pos:pos+size]...), data[pos+size:], true
}
