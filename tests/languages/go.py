"""Go programs, whose frames are named from the runtime's own table."""
import os

from languages import Stacks, on_each

on_each_go = on_each("go", "TRACETUI_GOS")

# Each line is the stack that Go itself sees where it is printed.
PROGRAM = """package main

import ("fmt"; "os"; "path"; "runtime"; "strings")

//go:noinline
func stack() (text string) {
    var addresses [32]uintptr
    frames := runtime.CallersFrames(addresses[:runtime.Callers(2, addresses[:])])
    for more := true; more; {
        var frame runtime.Frame
        if frame, more = frames.Next(); strings.HasSuffix(frame.File, "main.go") {
            text = fmt.Sprintf(",%s %s:%d", frame.Function, path.Base(frame.File), frame.Line)+text
        }
    }
    return text[1:] + "\\n"
}

//go:noinline
func say() { os.Stdout.WriteString(stack()) }
func inner() { say() }
func outer() { inner() }

type Order struct{}

//go:noinline
func (*Order) Ship() {
    outer()
    inner()
}

func main() {
    new(Order).Ship()
    done := make(chan bool)
    go func() { outer(); done <- true }()
    <-done
}
"""
WITH_C = """package main

// #include <unistd.h>
// __attribute__((noinline)) static int shout(void) { return write(2, "in C\\n", 5) + 1; }
import "C"

func init() { C.shout() }
"""


class Go(Stacks):
    def build(self, *flags, with_c=False):
        sources = [self.write("main.go", PROGRAM), *([self.write("c.go", WITH_C)] * with_c)]
        environment = {**os.environ, "CGO_ENABLED": str(int(with_c)), "CC": "cc"}
        environment.setdefault("GOCACHE", str(self.dir / "cache"))
        self.run_program(self.need_program(self.go), "build", "-o", "program", *flags, *sources,
                         env=environment)
        return [self.dir / "program"]

    def check(self, program):
        lines = self.compare(program).stdout.decode().splitlines()
        self.assertEqual([len(line.split(",")) for line in lines], [5, 4, 4])
        for line in lines:
            self.assertEqual(self.own_frames_of(line, "main.go"), line.split(","))

    @on_each_go
    def test_a_stripped_program_has_the_stacks_that_go_sees(self):
        self.check(self.build("-ldflags=-s -w"))

    @on_each_go
    def test_so_does_one_with_symbols(self):
        self.check(self.build())

    @on_each_go
    def test_so_does_one_that_is_position_independent_and_has_no_build_id(self):
        self.check(self.build("-buildmode=pie", "-ldflags=-s -w -buildid="))

    @on_each_go
    def test_so_does_one_with_c_in_it(self):
        for flags in ["-ldflags=-s -w -buildid="], ["-buildmode=pie", "-ldflags=-s -w"]:
            self.check(self.build(*flags, with_c=True))
            self.assertIn("write", self.stack_of("in C")[-1])
