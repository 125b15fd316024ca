/* Writes that the system refuses give their errors, and no signal. */
#include "common.h"
#include <sys/uio.h>

#define FAILS(call) (errno = 0, SHOW(call), SHOW(errno))

int main(void)
{
    char *closed = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int file = open("empty", O_RDWR | O_CREAT, 0600);
    char *past_end = mmap(NULL, 4096, PROT_READ, MAP_SHARED, file, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    FAILS(write(1, NULL, 5)), FAILS(write(1, NULL, 0)), FAILS(write(1, "a", -1));
    FAILS(write(-1, "a", 1)), FAILS(write(0, "a", 1)), FAILS(pwrite(1, "a", 1, 0));
    FAILS(writev(1, NULL, 1)), FAILS(writev(1, NULL, 0)), FAILS(writev(1, NULL, -1));
    FAILS(writev(1, &(struct iovec){NULL, 5}, 1)), FAILS(writev(1, &(struct iovec){"a", -1}, 1));
    FAILS(splice(file, (void *)8, 1, NULL, 1, 0)), FAILS(dup2(-1, 1)), FAILS(dup3(1, 1, 0));
    FAILS(write(1, closed, 5)), FAILS(writev(1, (void *)closed, 1));
    FAILS(write(1, past_end, 5));
}
