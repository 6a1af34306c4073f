// Spins in a leaf that has no frame.
package main

var sink int

//go:noinline
func leaf(n int) {
	for i := 0; i < n; i++ {
		sink += i
	}
}

//go:noinline
func outer() {
	for i := 0; i < 100; i++ {
		leaf(1000000)
	}
}

func main() {
	outer()
}
