/* A reader that has gone gives EPIPE, one signal for each write, and then death. */
#include "common.h"

static int signals;
CALLED void counts(int number) { signals++; }

int main(void)
{
    int ends[2];
    puts("before"), fflush(stdout);
    pipe(ends), close(ends[0]), dup2(ends[1], 1);
    signal(SIGPIPE, counts);
    int written = write(1, "a", 1), cause = errno;
    puts("b");
    int flushed = fflush(stdout);
    fprintf(stderr, "%d %d %d %d %d\n", written, cause, flushed, ferror(stdout), signals);
    signal(SIGPIPE, SIG_DFL);
    write(1, "c", 1);
}
