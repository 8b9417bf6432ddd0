//go:build linux

// Picture runs a program in a pseudo-terminal, and prints its screen as SVG. With no arguments, it makes the README's:
//
//	go run ./watch/lab/cmd/picture > docs/screen.svg
//	go run ./watch/lab/cmd/picture -size 80x24 -light -keys v -until 'by zone' kubevitals --demo
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"kubevitals/watch/lab"
)

func main() {
	size := flag.String("size", "132x34", "the screen's columns and lines")
	light := flag.Bool("light", false, "use a light background")
	first := flag.String("after", "went silent together", "a pattern to wait for before the keys")
	keys := flag.String("keys", "", "what to type; a comma is a pause")
	until := flag.String("until", "", "a pattern to wait for after them")
	linger := flag.Duration("linger", 25*time.Second, "how long to let things unfold before the keys")
	flag.Parse()
	lab.Main(func(t lab.T) {
		var width, height int
		if _, err := fmt.Sscanf(*size, "%dx%d", &width, &height); err != nil {
			t.Fatalf("-size %s is not like 80x24", *size)
		}
		home := t.TempDir()
		command := flag.Args()
		if len(command) == 0 {
			command = []string{filepath.Join(home, "kubevitals"), "--demo", "--context", "demo-outage"}
			if out, err := exec.Command("go", "build", "-o", command[0], ".").CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
		}
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Env = append(os.Environ(), "TERM=xterm-256color", "COLORTERM=", "TMUX=", "LANG=C.UTF-8", "HOME="+home)
		screen := lab.StartTerminal(t, cmd, width, height)
		screen.Expect(*first)
		time.Sleep(*linger)
		for part := range strings.SplitSeq(*keys, ",") {
			screen.Type(part)
			time.Sleep(time.Second / 2)
		}
		screen.Expect(*until)
		colours := darkTheme
		if *light {
			colours = lightTheme
		}
		fmt.Print(svg(screen.Cells(), colours))
	})
}
