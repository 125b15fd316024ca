/* The corners of stdio: its buffers, streams in memory, and conversions of its own. */
#include "common.h"
#include <printf.h>
#include <stdio_ext.h>
#include <wchar.h>

CALLED ssize_t shout(void *unused, const char *text, size_t size) { return fwrite(text, 1, size, stderr); }
CALLED int pair(FILE *file, const struct printf_info *how, const void *const *values)
{
    return fprintf(file, "<%d>", *(int *)values[0]);
}
CALLED int takes(const struct printf_info *how, size_t room, int *types, int *sizes)
{
    return *types = PA_INT, 1;
}

int main(void)
{
    char line[99], small[8], *grown;
    size_t size;
    int counted;
    setvbuf(stdout, small, _IOFBF, sizeof small);
    while (fgets(line, sizeof line, stdin)) printf("%s%n", line, &counted), SHOW(counted);
    fflush(stdout), putchar('x'), SHOW(__fpending(stdout));
    FILE *memory = open_memstream(&grown, &size);
    fprintf(memory, "in memory"), fclose(memory), puts(grown);
    FILE *cookie = fopencookie(NULL, "w", (cookie_io_functions_t){.write = shout});
    fputs("through a cookie\n", cookie), fclose(cookie);
    register_printf_specifier('Y', pair, takes);
    printf("%Y\n", 1), fprintf(stderr, "%Y\n", 2), dprintf(2, "%Y\n", 3);
    SHOW(wprintf(L"too late")), SHOW(fwide(stdout, 0));
    FILE *wide = fdopen(dup(2), "w");
    fwprintf(wide, L"caf\u00e9 in the C locale\n"), fclose(wide);
    fclose(stdout);
    stdout = fdopen(dup(2), "w");
    puts("another stdout");
}
