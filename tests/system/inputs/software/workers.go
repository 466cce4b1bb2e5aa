// Uses cgo, without which a Go program is static and never meets a preload.
package main

// #include <stdlib.h>
// #include <string.h>
import "C"

import (
	"fmt"
	"os/exec"
	"strings"
	"unsafe"
)

// Only Go's own heap points to these.
var kept []*C.char

func main() {
	totals := make(chan int)
	for worker := 0; worker < 16; worker++ {
		kept = append(kept, C.CString("kept"))
		go func() {
			total := 0
			for i := 0; i < 20000; i++ {
				text := C.CString(strings.Repeat("x", i%500))
				total += int(C.strlen(text))
				C.free(unsafe.Pointer(text))
			}
			totals <- total
		}()
	}
	for range kept {
		fmt.Println(<-totals)
	}
	fmt.Println(exec.Command("true").Run())
	defer func() { fmt.Println(recover()) }()
	var absent *int
	fmt.Println(*absent)
}
