/* Locks all its memory, within a limit that leaves little to spare. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

int main(void)
{
    static const rlim_t limits[] = {1 << 20, 4 << 20};
    if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){4 << 20, 4 << 20}) || (!getuid() && setuid(65534)))
        return 1;
    for (int i = 0; i < 2; i++) {
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limits[i], limits[1]});
        printf("%d\n", mlockall(MCL_CURRENT | MCL_FUTURE));
    }
    void *more = malloc(1 << 19);
    printf("%d\n", more != NULL);
    free(more);
    return 0;
}
