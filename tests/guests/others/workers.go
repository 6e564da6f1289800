// Goroutines on several threads, with the collector, a timer, a pipe and preemption by a signal.
package main

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

func main() {
	var stop atomic.Bool
	go func() {
		for !stop.Load() {
		}
	}()
	sums := make(chan int, 4)
	var workers sync.WaitGroup
	for worker := 1; worker <= 4; worker++ {
		workers.Add(1)
		go func(step int) {
			defer workers.Done()
			seen := map[int]string{}
			for i := 0; i < 500; i++ {
				seen[i*step%97] += strconv.Itoa(i)
			}
			sums <- len(seen[step]) * step
		}(worker)
	}
	workers.Wait()
	runtime.GC()
	stop.Store(true)
	reader, writer, _ := os.Pipe()
	time.AfterFunc(time.Millisecond, func() {
		writer.WriteString(strconv.Itoa(<-sums+<-sums+<-sums+<-sums) + "\n")
	})
	line := make([]byte, 32)
	length, _ := reader.Read(line)
	os.Stdout.Write(line[:length])

	defer func() { os.Stdout.WriteString(recover().(error).Error() + "\n") }()
	var nothing *int
	length = *nothing
	os.Exit(length)
}
