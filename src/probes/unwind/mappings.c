#include "probes/unwind/mappings.h"

#include <stdlib.h>

static struct mapping parse_mapping(char *line)
{
    struct mapping mapping = {.start = strtoul(line, &line, 16)};
    mapping.end = strtoul(line + 1, &line, 16);
    mapping.is_readable = line[1] == 'r';
    mapping.is_code = line[3] == 'x';
    mapping.offset = strtoul(line + 5, &line, 16);
    mapping.inode = strtoul(strchrnul(line + 1, ' '), &line, 10);
    mapping.path = line + strspn(line, " ");
    return mapping;
}

void mappings_visit(bool (*visit)(struct mapping mapping, void *context), void *context)
{
    static char text[2 * sizeof(struct raw_address)];
    int maps = kernel_open("/proc/self/maps", O_RDONLY);
    if (maps < 0)
        return;
    size_t kept = 0;
    bool goes_on = true;
    for (ssize_t size;
         goes_on && (size = KERNEL(read, maps, text + kept, sizeof text - kept)) > 0;) {
        char *line = text, *end = text + kept + size;
        for (char *stop; goes_on && (stop = memchr(line, '\n', (size_t)(end - line)));
             line = stop + 1) {
            *stop = '\0';
            goes_on = visit(parse_mapping(line), context);
        }
        if (goes_on)
            memmove(text, line, kept = (size_t)(end - line));
    }
    KERNEL(close, maps);
}
