#include "base/pattern.h"

#include "base/memory.h"

#include <string.h>

bool repeats_too_often(const char *pattern)
{
    enum {
        MOST_COPIES = 1 << 15
    };
    double stacked = 1, plain = 1;
    for (const char *at = pattern + !!*pattern; *at; at++) {
        char *end = NULL;
        double copies = *at == '+' ? 2 : *at == '{' ? (double)strtoul(at + 1, &end, 10) + 1 : 1;
        if (end && *end == ',')
            copies += (double)strtoul(end + 1, NULL, 10);
        if (strchr(")}+*?", at[-1]))
            stacked *= copies;
        else
            plain = MAX(plain, copies);
    }
    return stacked * plain > MOST_COPIES;
}
