package example

import (
	"fmt"
	"os"
	"strconv"
	"testing"
)

var sink []byte

// Fills FACTOR times the size, so that a test can make a known difference.
func fill(b *testing.B, size int) {
	if factor, err := strconv.Atoi(os.Getenv("FACTOR")); err == nil {
		size *= factor
	}
	for i := 0; i < b.N; i++ {
		sink = make([]byte, size)
		for j := range sink {
			sink[j] = byte(j)
		}
	}
}

func BenchmarkFill(b *testing.B) {
	for _, size := range []int{64, 4096} {
		b.Run(fmt.Sprint("size-", size), func(b *testing.B) {
			b.SetBytes(int64(size))
			fill(b, size)
		})
	}
}

func BenchmarkChatty(b *testing.B) {
	fmt.Println("round of", b.N)
	b.Log("5 ns/op would be nice")
	fill(b, 256)
	b.ReportMetric(3, "hits/op")
}

func BenchmarkBroken(b *testing.B) {
	if os.Getenv("BREAK") == "" {
		b.Skip()
	}
	b.Fatal("no database")
}
