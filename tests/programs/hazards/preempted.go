// Spends 0.6 s in spin, on threads that share one CPU, so that Go's signal for preemption often
// arrives together with a sample.
package main

import "C"

import (
	"sync"
	"syscall"
)

func cpuSeconds() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

//go:noinline
func spin() (sum int) {
	for i := 0; i < 5000000; i++ {
		sum += i*i ^ sum
	}
	return sum
}

func main() {
	var all sync.WaitGroup
	end := cpuSeconds() + 0.6
	for i := 0; i < 8; i++ {
		all.Add(1)
		go func() {
			for cpuSeconds() < end {
				spin()
			}
			all.Done()
		}()
	}
	all.Wait()
}
