#include "probes/abi/dotnet_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint32_t cut_arity(char *name)
{
    char *mark = strrchr(name, '`');
    if (!mark)
        return 0;
    *mark = '\0';
    return (uint32_t)strtoul(mark + 1, NULL, 10);
}

static void move(char *to, const char *from)
{
    memmove(to, from, strlen(from) + 1);
}

/* A file-local type is "<File>F0A1__Name", and an anonymous one "<>f__AnonymousType0". */
char *restore_type_name(char *name, bool with_namespace)
{
    char *start = name + strcspn(name, "<");
    const char *given = *start ? strstr(start, "__") : NULL;
    while (start > name && start[-1] != '.')
        start--;
    move(with_namespace ? start : name, given ? given + 2 : start);
    return name;
}

/* A lambda in Run is "<Run>b__2_0", a local function "<Run>g__Name|2_1", and top-level statements
 * are "<Main>$". */
char *restore_method_name(char name[NAME_SIZE])
{
    char parts[NAME_SIZE] = "";
    for (char *close; *name == '<' && (close = strrchr(name, '>'));) {
        char inner[NAME_SIZE];
        stpcpy(inner, parts);
        *close++ = '\0';
        if (!strncmp(close, "b__", 3))
            snprintf(parts, sizeof parts, ".lambda#%lu",
                     strtoul(strrchr(close, '_') + 1, NULL, 10) + 1);
        else if (!strncmp(close, "g__", 3))
            snprintf(parts, sizeof parts, ".%.*s", (int)strcspn(close + 3, "|"), close + 3);
        else
            *parts = '\0';
        strncat(parts, inner, sizeof parts - 1 - strlen(parts));
        move(name, name + 1 + (name[1] == '.'));
    }
    /* An explicit implementation has its interface's namespace too. */
    char *start = name + strcspn(name, "<");
    for (int dots = *start ? 1 : 0; start > name && (start[-1] != '.' || ++dots < 2);)
        start--;
    move(name, start);
    return strncat(name, parts, NAME_SIZE - 1 - strlen(name));
}
