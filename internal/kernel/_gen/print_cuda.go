package main

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
)

// A GPU's thread has one frame, with its rows side by side, so it runs the kernels
// as they are recorded for one lane.
var cudaTarget = target{set: "CUDA", lanes: 1}

// cudaExpressions fuse where the assembly does. The compiler is told to fuse nothing else.
var cudaExpressions = map[op]string{
	opMove: "%s", opAdd: "%s + %s", opSub: "%s - %s", opMul: "%s * %s",
	opMulAdd: "fmaf(%s, %s, %s)", opMulSub: "fmaf(-%s, %s, %s)",
	opMulAddNegated: "fmaf(-%s, %s, -%s)", opMulSubNegated: "fmaf(%s, %s, -%s)",
	opMax: "fmaxf(%s, %s)", opMin: "fminf(%s, %s)", opSqrt: "sqrtf(%s)",
	opAnd: "fromBits(toBits(%s) & toBits(%s))", opOr: "fromBits(toBits(%s) | toBits(%s))",
	opAddInt:       "fromBits(toBits(%s) + toBits(%s))",
	opExponentDown: "fromBits(toBits(%s) >> 23)", opExponentUp: "fromBits(toBits(%s) << 23)",
	opIntToFloat: "(float)(int)toBits(%s)",
}

// cudaFile holds the kernels that a Processor's code can call, a function that
// picks one by the number in a kernel.Task, and rescale.
func cudaFile() string {
	var functions, cases strings.Builder
	ops := opNames()
	for _, f := range families {
		for _, k := range f.kernels {
			op := slices.Index(ops, "Op"+strings.ToUpper(k.name[:1])+k.name[1:])
			if op >= 0 && (f.name == "fft" || f.name == "row") {
				fmt.Fprintf(&cases, "\tcase %d: %s(rows, table, count, stride, gap, 0); break;\n", op*64+k.radix, k.symbol(""))
			} else if k.name != "rescale" {
				continue
			}
			functions.WriteString(printCUDA(k.symbol(""), record(k, cudaTarget)))
		}
	}
	return banner + `#define toBits __float_as_uint
#define fromBits __uint_as_float
#define FLOAT(address) (*(float *)(address))
#define ENTRY(address) (*(int *)(address))
` + functions.String() + `
__device__ __forceinline__ void runKernel(int kernel, char *rows, char *table, int count, int stride, int gap) {
	switch (kernel) {
` + cases.String() + "\tdefault: __trap();\n\t}\n}\n"
}

// opNames returns the constants of type kernel.Op, in order.
func opNames() (names []string) {
	source, err := os.ReadFile("../code.go")
	if err != nil {
		log.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`(?m)^\t([oO]p[A-Z]\w+)`).FindAllSubmatch(source, -1) {
		names = append(names, string(match[1]))
	}
	return names
}

func printCUDA(name string, b *builder) string {
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	types := map[string]string{"unsafe.Pointer": "char *", "int": "int ", "float32": "float "}
	var parameters []string
	for _, p := range b.parameters {
		parameters = append(parameters, types[p.goType]+p.name)
	}
	line("\n__device__ __forceinline__ void %s(%s) {", name, strings.Join(parameters, ", "))
	for _, s := range b.scalars {
		if s.arg < 0 && s.pointer {
			line("char *%s;", s.name)
		} else if s.arg < 0 {
			line("int %s;", s.name)
		}
	}
	for _, in := range b.code {
		switch in.op {
		case opStore:
			line("FLOAT(%s) = %s;", cudaAddress(in.addr), cudaValue(in.args[0]))
		case opCopyScalar:
			line("%s = %s;", in.s.name, in.t.name)
		case opAddScalar:
			line("%s += %s;", in.s.name, in.t.name)
		case opAddConstant:
			line("%s += %d;", in.s.name, in.n)
		case opReadScalar:
			line("%s = ENTRY(%s);", in.s.name, cudaAddress(in.addr))
		case opOffsetScalar:
			line("%s = %s + ENTRY(%s);", in.s.name, in.t.name, cudaAddress(in.addr))
		case opLoop:
			line("for (; %[1]s >= %[2]d; %[1]s -= %[2]d) {", in.s.name, in.n)
		case opEndLoop:
			line("}")
		default:
			if in.dst.def == in {
				out.WriteString("float ")
			}
			line("%s = %s;", cudaValue(in.dst), cudaExpression(in))
		}
	}
	return out.String() + "}\n"
}

func cudaExpression(in *instr) string {
	if in.op == opLoad {
		return fmt.Sprintf("FLOAT(%s)", cudaAddress(in.dst.origin.addr))
	}
	format, ok := cudaExpressions[in.op]
	if !ok {
		log.Fatalf("operation %d has no form in CUDA", in.op)
	}
	var args []any
	for _, a := range in.args {
		args = append(args, cudaValue(a))
	}
	return fmt.Sprintf(format, args...)
}

func cudaValue(v *value) string {
	if v.def == nil && v.origin.kind == fromConstant {
		return fmt.Sprintf("fromBits(%#xu)", v.origin.bits)
	}
	return goValue(v)
}

func cudaAddress(a address) string {
	text := a.base.name
	if a.via != nil {
		text += fmt.Sprintf(" + ENTRY(%s)", cudaAddress(*a.via))
	}
	if a.stride != nil {
		text += fmt.Sprintf(" + %d * %s", a.times, a.stride.name)
	}
	if a.disp != 0 {
		text += fmt.Sprintf(" + %d", a.disp)
	}
	return text
}
