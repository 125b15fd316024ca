/* Sees only its own descriptors, closes them all, and uses up every number. */
#include "common.h"
#include <sys/syscall.h>

CALLED int count_open(void)
{
    int count = 0;
    for (int i = 0; i < 1100; i++) count += fcntl(i, F_GETFD) >= 0;
    return count;
}

CALLED int same(int n) { return n; }
CALLED void busy(void) { for (int i = 0; i < 10000; i++) same(i); }

int main(void)
{
    SHOW(count_open()), SHOW(dup(1)), SHOW(fcntl(1, F_GETFL)), SHOW(fcntl(2, F_GETFD));
    busy();
    if (syscall(SYS_close_range, 3, ~0U, 0))
        for (int i = 3; i < 1100; i++) close(i);
    busy();
    SHOW(count_open());
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){40, 40});
    int opened = 0;
    while (open("/dev/null", O_RDONLY) >= 0) opened++;
    SHOW(opened), SHOW(errno);
    close(39);
    busy();
    SHOW(count_open());
}
