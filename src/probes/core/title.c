/* The name of a process. A server writes a title over its first argument to say what each of its
 * processes is for, and a child starts with its parent's. Some then keep rewriting it to show what
 * they are doing, so only the first change counts. */
#include "probes/core/internal.h"

#include <errno.h>

enum {
    TITLE_SIZE = 48
};

static const char *title;
static char at_exec[TITLE_SIZE], at_announcement[TITLE_SIZE];
static atomic_bool has_changed;

/* A title may go on with the command line, which is long and may hold secrets. */
static void copy_without_arguments(char name[TITLE_SIZE])
{
    strncpy(name, title, TITLE_SIZE - 1);
    name[TITLE_SIZE - 1] = '\0';
    char *end = name + strcspn(name, " ");
    while (*end) {
        char *word = end + 1;
        size_t size = strcspn(word, " ");
        bool is_cut = word + size == name + TITLE_SIZE - 1;
        if (!size || is_cut || *word == '-' || strcspn(word, "/=@") < size)
            break;
        end = word + size;
    }
    *end = '\0';
}

const char *title_to_announce(void)
{
    static char name[TITLE_SIZE];
    if (!title) {
        title = program_invocation_name ? program_invocation_name : "";
        strncpy(at_exec, title, TITLE_SIZE - 1);
    }
    strncpy(at_announcement, title, TITLE_SIZE - 1);
    has_changed = false;
    copy_without_arguments(name);
    return *name && strcmp(at_exec, at_announcement) ? name : program_invocation_short_name;
}

void title_check(void)
{
    if (has_changed || !*title || !strncmp(title, at_announcement, TITLE_SIZE - 1) ||
        atomic_exchange(&has_changed, true))
        return;
    char name[TITLE_SIZE];
    copy_without_arguments(name);
    probe_note((struct raw_note){.kind = NOTE_TITLE, .id = probe.number}, name, NULL);
}
