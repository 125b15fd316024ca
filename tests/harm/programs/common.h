/* What most of these programs need. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLED __attribute__((noinline, weak))
#define SHOW(value) printf("%s: %ld\n", #value, (long)(value))

static inline int status_of(pid_t child)
{
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}
