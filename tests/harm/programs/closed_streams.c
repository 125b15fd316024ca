/* Started with no stdin or stdout, it gets their numbers for its own files. */
#include "common.h"

int main(void)
{
    int failed = write(1, "lost\n", 5), cause = errno;
    int first = open("a", O_RDWR | O_CREAT, 0600), second = open("b", O_RDWR | O_CREAT, 0600);
    puts("into the file"), fflush(stdout);
    fprintf(stderr, "%d %d %d %d %ld\n", failed, cause, first, second, lseek(1, 0, SEEK_END));
}
