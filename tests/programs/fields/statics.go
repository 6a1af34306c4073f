// Spends its time on one field of a static struct.
package main

import "sync/atomic"

type Stats struct{ hits, misses int64 }

var stats Stats

func main() {
	for i := 0; i < 2000000; i++ {
		atomic.AddInt64(&stats.misses, 1)
	}
}
