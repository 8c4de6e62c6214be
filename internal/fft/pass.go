package fft

import "github.com/melspec-go/melspec/internal/kernel"

// A pass turns a transform of size n into n/radix butterflies, and then radix
// transforms of that size. Coprime sizes need no twiddles between them
// (Good–Thomas); others hand a shift in frequency down (Cooley–Tukey), and once
// there is a shift every later pass must too.
type pass struct {
	n, radix int
	coprime  bool
	stride   kernel.Row // between the inputs of a butterfly
}

// passes returns the cheapest passes that follow from the first radix.
func (p *planner) passes(n, radix int, keep kernel.Keep) []pass {
	var list []pass
	for shifted := false; n > 1; {
		shifted = shifted || GCD(radix, n/radix) > 1
		list = append(list, pass{n: n, radix: radix, coprime: !shifted})
		n /= radix
		if radix = p.choose(problem{n, shifted, keep}).radix; radix == 0 {
			keep = kernel.Complex
			radix = p.choose(problem{n, shifted, keep}).radix
		}
	}
	stride := p.RowSize()
	for i := len(list) - 1; i >= 0; i-- {
		// Rows a large power of two apart would compete for a few sets of the cache.
		if stride%1024 == 0 {
			stride += 64
		}
		list[i].stride = stride
		stride *= kernel.Row(list[i].radix)
	}
	return list
}

// places returns where each input lies in the grid.
func places(passes []pass) []kernel.Row {
	if len(passes) == 0 {
		return []kernel.Row{0}
	}
	top := passes[0]
	all := make([]kernel.Row, top.n)
	for j, place := range places(passes[1:]) {
		for i := range top.radix {
			all[top.input(j, i)] = place + kernel.Row(i)*top.stride
		}
	}
	return all
}

// eachPlace visits a grid in the order of memory.
func eachPlace(passes []pass, first kernel.Row, visit func(kernel.Row)) {
	if len(passes) == 0 {
		visit(first)
		return
	}
	for i := range kernel.Row(passes[0].radix) {
		eachPlace(passes[1:], first+i*passes[0].stride, visit)
	}
}

// input returns the index of input i of butterfly j.
func (s pass) input(j, i int) int {
	if s.coprime {
		j *= s.radix
	}
	return (j + i*(s.n/s.radix)) % s.n
}

// output returns the frequency of output i of part q.
func (s pass) output(q, i int) int {
	if !s.coprime {
		return q + s.radix*i
	}
	if s.radix == s.n {
		return q
	}
	for i%s.radix != q {
		i += s.n / s.radix
	}
	return i
}

func (s pass) twiddles(shift float64) []complex128 {
	if shift == 0 {
		return nil
	}
	twiddles := make([]complex128, s.radix-1)
	for i := range twiddles {
		twiddles[i] = turn(float64((i+1)*(s.n/s.radix)) * shift)
	}
	return twiddles
}

// shift returns the shift of part q, given that of the whole.
func (s pass) shift(whole float64, q int) float64 {
	if s.coprime {
		return 0
	}
	return whole + float64(q)/float64(s.n)
}

// GCD returns the greatest common divisor of a and b.
func GCD(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
