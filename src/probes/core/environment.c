/* The variables that bring the probe into a program. They are taken out as it starts, so that it
 * cannot see or save them, and put in again for each child. This may run after vfork. */
#include "probes/core/internal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LISTS = 2,
    ADDED_MOST = 512 /* bytes in all that is added */
};

static const char *const list_names[LISTS] = {RAW_PRELOAD_VARIABLE, RAW_SANITIZER_VARIABLE};

char probe_first_variables[2][64];
static struct variable_watch *_Atomic watches;

static const char *value_in(const char *entry, const char *name)
{
    size_t size = strlen(name);
    return !strncmp(entry, name, size) && entry[size] == '=' ? entry + size + 1 : NULL;
}

const char *environment_value(char *const *environment, const char *name)
{
    const char *value = NULL;
    for (; !value && environment && *environment; environment++)
        value = value_in(*environment, name);
    return value;
}

void probe_watch_variable(struct variable_watch *watch)
{
    watch->next = watches;
    watches = watch;
}

/* Not passed on to libc's, since allocators call this before dlsym can be used. */
PROBE_EXPORT char *getenv(const char *name)
{
    for (const struct variable_watch *watch = watches; watch; watch = watch->next)
        if (!strcmp(name, watch->name))
            watch->before_read();
    return *name ? (char *)environment_value(environ, name) : NULL;
}

/* The list without the probe's part, or NULL if that is all of it. */
static const char *own_part(const char *list, const char *name)
{
    bool is_ours = strcmp(name, RAW_PRELOAD_VARIABLE)
                       ? !strncmp(list, RAW_SANITIZER_OPTION, strlen(RAW_SANITIZER_OPTION))
                       : !strncmp(list, "/proc/", strlen("/proc/"));
    const char *colon = strchr(list, ':');
    return !is_ours ? list : colon ? colon + 1 : NULL;
}

/* The strings stay as they are, since a sanitizer may yet read them from /proc. */
static char *restored(char *entry)
{
    if (value_in(entry, RAW_VARIABLE))
        return NULL;
    for (int i = 0; i < LISTS; i++) {
        const char *list = value_in(entry, list_names[i]);
        const char *own = list ? own_part(list, list_names[i]) : NULL;
        if (own == list)
            continue;
        char *copy = own ? probe_keep(strlen(entry)) : NULL;
        if (copy)
            stpcpy(mempcpy(copy, entry, (size_t)(list - entry)), own);
        return copy;
    }
    return entry;
}

/* What is taken out goes before the new start of the array. So its end stays where it was, for
 * those that look for the auxiliary vector there. */
void environment_hide(void)
{
    if (!environment_value(environ, RAW_VARIABLE))
        return;
    for (char **entry = environ; *entry; entry++) {
        char *given = *entry, *own = restored(given);
        if (own) {
            *entry = own;
            continue;
        }
        memmove(environ + 1, environ, (size_t)(entry - environ) * sizeof *entry);
        *environ++ = given;
    }
    for (size_t i = 0; i < 2 && environ[i]; i++) {
        size_t size = strcspn(environ[i], "=");
        if (size < sizeof *probe_first_variables)
            memcpy(probe_first_variables[i], environ[i], size);
    }
}

static size_t count_of(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

size_t environment_size(char *const *environment)
{
    size_t size = (count_of(environment) + LISTS + 2) * sizeof *environment + ADDED_MOST;
    for (int i = 0; i < LISTS; i++) {
        const char *list = environment_value(environment, list_names[i]);
        size += list ? strlen(list) : 0;
    }
    return size;
}

/* These two write "NAME=value", and give its end. */

static char *add_list(char *text, int list, const char *own)
{
    text = stpcpy(stpcpy(text, list_names[list]), "=");
    text = stpcpy(text, list ? RAW_SANITIZER_OPTION : probe.control->probe_path);
    return own ? stpcpy(stpcpy(text, ":"), own) : text;
}

static char *add_pool(char *text, bool is_awaited)
{
    text = stpcpy(stpcpy(stpcpy(text, RAW_VARIABLE "="), probe.control->pool_path), ":");
    for (uint32_t filters = seccomp_filters(), unit = 10000; unit; unit /= 10)
        *text++ = (char)('0' + filters / unit % 10);
    return stpcpy(text, is_awaited ? RAW_AWAITED : "");
}

char *const *environment_for_child(char *const *environment, bool is_awaited, void *room)
{
    size_t count = count_of(environment);
    char **entries = room, *text = (char *)(entries + count + LISTS + 2);
    if (count)
        memcpy(entries, environment, count * sizeof *entries);
    for (int i = 0; i < LISTS; i++) {
        const char *own = NULL;
        size_t at = 0;
        while (at < count && !(own = value_in(entries[at], list_names[i])))
            at++;
        count += at == count;
        entries[at] = text;
        text = add_list(text, i, own) + 1;
    }
    add_pool(entries[count++] = text, is_awaited);
    entries[count] = NULL;
    return entries;
}

char *environment_for_shell(char *text)
{
    for (int i = 0; i < LISTS; i++) {
        text = add_list(text, i, NULL);
        text = stpcpy(stpcpy(stpcpy(text, "${"), list_names[i]), "+:$");
        text = stpcpy(stpcpy(text, list_names[i]), "} ");
    }
    return stpcpy(add_pool(text, false), " ");
}
