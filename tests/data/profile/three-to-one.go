// Spends three quarters of 400 ms of CPU time in heavy, and the rest in light.
package main

import "syscall"

var sink uint64

//go:noinline
func heavy() {
	for i := uint64(0); i < 300000; i++ {
		sink = sink*31 + i
	}
}

//go:noinline
func light() {
	for i := uint64(0); i < 100000; i++ {
		sink = sink*31 + i
	}
}

func main() {
	for usage := (syscall.Rusage{}); usage.Utime.Nano() < 400e6; syscall.Getrusage(0, &usage) {
		heavy()
		light()
	}
}
