"""Frames that were only seen, as in a default recording of compiled code, at 80x24."""
import subprocess
import time

import harness
import terminal

LABELS = '''\
#include <stdio.h>
void print_label(const char *text) {
    int width = 12; /* cells */
    printf("%*s\\n", width, text);
    fflush(stdout);
}
int first_letter(const char *text) {
    return *text;
}
int main(void) {
    print_label("tea");
    return first_letter((char *)8);
}
'''


class Frames(terminal.Case):
    def browse(self, *flags, options=()):
        self.write("labels.c", LABELS)
        self.run_program(self.need_program("gcc"), *flags, "labels.c", "-o", "labels")
        self.tracetui("record", "-o", "db", "./labels", status=None)
        self.open("db", *options)

    def test_step_marks_the_line_at_which_a_frame_stands(self):
        self.browse("-g")
        self.press("s")
        self.see("▶ within print_label$", "4 » +printf", r"main +labels.c:11$", without="at ?= ?l")
        for colour, text in (134, "int"), (37, "12"), (66, "/* cells */"):
            self.assertIn(f"38;5;{colour}m{text}", self.screen("-e"))

    def test_the_timeline_names_the_selected_stack_and_flame_says_what_it_lacks(self):
        self.browse("-g")
        self.press("Enter")
        self.see(r"(▏main|main▏).*\n.*(▏print_label|print_label▏)")
        self.press("6")
        self.see("no times or counts", "--sample")
        self.press("4")
        self.see(r"─ Tree.*\n +function$")

    def test_the_frame_of_a_crash_has_its_signal(self):
        self.browse("-g", options=["--end"])
        self.see(r"main › first_letter +labels.c:8\n +got SIGSEGV: unmapped address 0x8")

    def test_without_lines_a_frame_has_its_program_and_advice_in_full(self):
        self.browse()
        self.see(r"main › print_label +labels$", without="at =")
        self.press("3")
        self.see(r" s  │ ▾ print_label$")
        self.press("7")
        self.see(r"has no debug information[^─]*record\s+again")
        self.press("Tab")
        self.see(r"at = labels\+0x", r"called from\n +main +labels$")


class Waits(terminal.Case):
    def test_a_wait_at_the_end_is_not_told_of_an_earlier_moment(self):
        self.write("idle.py", "import sys\nprint('ready', flush=True)\nsys.stdin.read()\n")
        command = harness.TRACETUI, "record", "-o", "db", self.need_program("python3"), "idle.py"
        with subprocess.Popen(command, cwd=self.dir, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL) as recorder:
            recorder.stdout.readline()
            self.wait(lambda: "in read" in self.text("stack", "db", "--end"), "the wait")
            time.sleep(0.2)  # a younger process is not looked at as it ends
            recorder.terminate()
            recorder.wait()
        self.open("db")
        self.see(r"later, at [\d.]+ s: waiting in read")
        self.open("db", "--end")
        self.see("^ +waiting in read")
