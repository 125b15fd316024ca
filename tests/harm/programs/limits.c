/* Takes away its own right to grow files, open them, or map memory, each in a child. */
#include "common.h"

CALLED int same(int n) { return n; }

int main(int count, char **words)
{
    int limits[] = {RLIMIT_FSIZE, RLIMIT_NOFILE, RLIMIT_DATA, RLIMIT_AS};
    for (int i = 0; i < (count > 1 ? 4 : 3); i++) {
        pid_t child = fork();
        if (!child) {
            long sum = 0;
            setrlimit(limits[i], &(struct rlimit){0, 0});
            for (int n = 0; n < 10000; n++) sum += same(n);
            dprintf(1, "limit %d: %ld\n", limits[i], sum);
            _exit(0);
        }
        dprintf(1, "status %d\n", status_of(child));
    }
}
