/* The two variables that bring the probe into a child. This may run after vfork. */
#include "probes/core/internal.h"

#include <string.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD"

static bool is_named(const char *entry, const char *name)
{
    size_t size = strlen(name);
    return !strncmp(entry, name, size) && entry[size] == '=';
}

/* Not getenv, which a shell defines for itself. */
const char *environment_value(char *const *environment, const char *name)
{
    for (; environment && *environment; environment++)
        if (is_named(*environment, name))
            return *environment + strlen(name) + 1;
    return NULL;
}

/* Copies a list of libraries, which may be `to` itself, without the probe. */
static void copy_without_probe(char *to, const char *list)
{
    const char *path = probe.control->probe_path, *found = strstr(list, path);
    size_t before = found ? (size_t)(found - list) : 0;
    const char *after = found ? found + strlen(path) : list;
    after += found && *after;
    memmove(to, list, before);
    memmove(to + before, after, strlen(after) + 1);
}

void environment_unload(void)
{
    char *list = (char *)environment_value(environ, PRELOAD);
    if (list && strstr(list, probe.control->probe_path))
        copy_without_probe(list, list);
}

void environment_hide(void)
{
    environment_unload();
    char **kept = environ;
    for (char **entry = environ; *entry; entry++) {
        char *text = *entry;
        *entry = NULL;
        if (!is_named(text, RAW_VARIABLE) && strcmp(text, PRELOAD "="))
            *kept++ = text;
    }
}

size_t environment_count(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count + 3;
}

size_t environment_text_size(char *const *environment)
{
    const char *list = environment_value(environment, PRELOAD);
    return (list ? strlen(list) : 0) + strlen(probe.directory) + sizeof probe.control->probe_path +
           sizeof PRELOAD + sizeof RAW_VARIABLE + 8;
}

char *const *environment_for_child(char *const *environment, bool with_probe, char **entries,
                                   char *text)
{
    const char *list = environment_value(environment, PRELOAD);
    const char *directory = environment_value(environment, RAW_VARIABLE);
    bool has_probe = list && strstr(list, probe.control->probe_path);
    /* A recorder that is itself being recorded has children of its own. */
    if (directory && strcmp(directory + (*directory == HIDING_MARK), probe.directory))
        with_probe = false;
    if (with_probe ? has_probe && directory : !has_probe)
        return environment;

    char **entry = entries;
    for (; environment && *environment; environment++)
        if (!is_named(*environment, PRELOAD) &&
            !(with_probe && is_named(*environment, RAW_VARIABLE)))
            *entry++ = *environment;
    *entry++ = text;
    text = stpcpy(text, PRELOAD "=");
    if (with_probe)
        text = stpcpy(stpcpy(text, probe.control->probe_path), ":");
    copy_without_probe(text, list ? list : "");
    if (with_probe) {
        *entry++ = text += strlen(text) + 1;
        text = stpcpy(text, RAW_VARIABLE "=");
        *text++ = HIDING_MARK;
        stpcpy(text, probe.directory);
    }
    *entry = NULL;
    return entries;
}
