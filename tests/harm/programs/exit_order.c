/* What runs before and after main, and a buffer that a child flushes a second time. */
#include "common.h"

CALLED void say(const char *text) { puts(text); }
__attribute__((constructor(101))) void early(void) { say("early"); }
__attribute__((destructor(101))) void late(void) { say("late"); }
CALLED void added_late(void) { say("added in exit"); }
CALLED void first(void) { say("first"), atexit(added_late); }
CALLED void with_status(int status, void *text) { printf("%s %d\n", (char *)text, status); }
CALLED void quick(void) { write(2, "quick\n", 6); }
CALLED void leaves(int status) { exit(status); }

int main(void)
{
    atexit(first), on_exit(with_status, "status"), at_quick_exit(quick);
    pid_t child = fork();
    if (!child) leaves(1);
    SHOW(status_of(child));
    if (!(child = fork())) quick_exit(2);
    SHOW(status_of(child));
    leaves(3);
}
