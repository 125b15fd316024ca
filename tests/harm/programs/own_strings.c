/* Defines functions of the C library, and counts the calls of them. None may be the probe's. */
#include <stddef.h>
#include <unistd.h>

static volatile int calls;

size_t strlen(const char *text)
{
    size_t size = 0;
    for (calls++; ((const volatile char *)text)[size];)
        size++;
    return size;
}

void *memcpy(void *to, const void *from, size_t size)
{
    for (calls++; size--;)
        ((volatile char *)to)[size] = ((const char *)from)[size];
    return to;
}

int main(void)
{
    calls = 0;
    if (write(STDOUT_FILENO, "calls: ", 7) < 0)
        return 1;
    char line[] = {calls ? 'y' : 'n', '\n'};
    return write(STDOUT_FILENO, line, sizeof line) < 0;
}
