// Nested inlined calls.
package main

import "os"

type counter struct{ total int }

func square(n int) int { return n * n }

func (c *counter) add(n int) { c.total += square(n) ^ c.total }

//go:noinline
func work(count int) int {
	var c counter
	for i := 0; i < count; i++ {
		c.add(i)
	}
	return c.total
}

func main() {
	os.Exit(work(len(os.Args)) & 1)
}
