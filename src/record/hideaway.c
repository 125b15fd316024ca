#include "record/hideaway.h"

#include "base/files.h"
#include "base/memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define NEW_FILE (O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC)

static bool is_within(const char *path, const char *directory)
{
    size_t size = strlen(directory);
    return !strncmp(path, directory, size) && (path[size] == '/' || !path[size]);
}

static bool write_file(const struct recording *recording, const char *name, struct text content)
{
    int file = openat(recording->directory, name, NEW_FILE, 0600);
    bool is_written = file >= 0 && write_at(file, content.data, content.size, 0);
    if (file >= 0)
        close(file);
    return is_written;
}

static bool is_same_mount(const struct recording *recording, const char *path)
{
    char *moved = xformat("%s/" RECORDING_ELSEWHERE, path);
    bool is_same = !renameat(recording->directory, RECORDING_ELSEWHERE, AT_FDCWD, moved) &&
                   !renameat(AT_FDCWD, moved, recording->directory, RECORDING_ELSEWHERE);
    free(moved);
    return is_same;
}

static char *make_hideaway(const struct recording *recording, const char *place,
                           const char *working)
{
    char *parent = realpath(place, NULL);
    char *path = parent && !is_within(parent, working)
                     ? xformat("%s/tracetui-recording-XXXXXX", parent)
                     : NULL;
    free(parent);
    bool is_made = path && mkdtemp(path);
    if (is_made && is_same_mount(recording, path))
        return path;
    if (is_made)
        remove_tree(path);
    free(path);
    return NULL;
}

/* Those that outlast a restart come first. Only a move shows that two places are of one mount, so
 * the pointer is made early, to be moved there and back. */
static char *find_hideaway(const struct recording *recording, const char *working)
{
    const char *home = getenv("HOME");
    char *cache = xformat("%s/.cache", home ? home : ""), *found = NULL;
    const char *places[] = {"/var/tmp", cache, temporary_directory()};
    if (write_file(recording, RECORDING_ELSEWHERE, TEXT("")))
        for (size_t i = 0; !found && i < COUNT_OF(places); i++)
            found = make_hideaway(recording, places[i], working);
    unlinkat(recording->directory, RECORDING_ELSEWHERE, 0);
    free(cache);
    return found;
}

static bool create_named(struct recording *recording, const char *directory)
{
    for (int i = 0; i < RECORDING_FILES; i++) {
        char *path = xformat("%s/%s", directory, recording_file_names[i]);
        recording->files[i] = set_apart(open(path, NEW_FILE, 0600));
        free(path);
        if (recording->files[i] < 0)
            return false;
    }
    return true;
}

static bool create_nameless(struct recording *recording)
{
    int count = 0;
    while (count < RECORDING_FILES &&
           (recording->files[count] = set_apart(
                openat(recording->directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600))) > 0)
        count++;
    for (int i = 0; count < RECORDING_FILES && i < count; i++) {
        close(recording->files[i]);
        recording->files[i] = 0;
    }
    return count == RECORDING_FILES;
}

/* Files with no name are the second choice, since they go with the last process that holds them.
 * Nothing is outside the root directory, so there they stay in place. */
bool hideaway_create_files(struct recording *recording)
{
    char *working = realpath(".", NULL);
    bool is_in_reach = working && is_within(recording->path, working);
    if (is_in_reach)
        recording->hideaway = find_hideaway(recording, working);
    free(working);
    const char *hideaway = recording->hideaway;
    if (!hideaway && !(is_in_reach && create_nameless(recording)))
        return create_named(recording, recording->path);
    recording->is_hidden = true;
    return (!hideaway || create_named(recording, hideaway)) &&
           write_file(recording, RECORDING_ELSEWHERE, text_of(hideaway ? hideaway : ""));
}

bool hideaway_leave_control(const struct recording *recording)
{
    return !recording->is_hidden ||
           write_file(recording, recording_file_names[RECORDING_CONTROL],
                      (struct text){(const char *)recording->control, RECORDING_CONTROL_SIZE});
}

static bool bring_file(const struct recording *recording, int file, int directory)
{
    const char *name = recording_file_names[file];
    char *path = recording->hideaway ? xformat("%s/%s", recording->hideaway, name)
                                     : xformat("/proc/self/fd/%d", recording->files[file]);
    /* The control is replaced at one stroke, since a reader may be looking. */
    bool is_brought = recording->hideaway
                          ? !renameat(AT_FDCWD, path, directory, name)
                          : !linkat(AT_FDCWD, path, directory, "new", AT_SYMLINK_FOLLOW) &&
                                !renameat(directory, "new", directory, name);
    free(path);
    return is_brought;
}

/* False if that directory does not await them. */
static bool bring_into(const struct recording *recording, int directory)
{
    if (faccessat(directory, RECORDING_ELSEWHERE, F_OK, 0))
        return false;
    int brought = 0;
    for (int i = 0; i < RECORDING_FILES; i++)
        brought += bring_file(recording, i, directory);
    if (brought == RECORDING_FILES) {
        unlinkat(directory, RECORDING_ELSEWHERE, 0);
        hideaway_remove(recording);
    }
    return true;
}

/* The program may have moved the directory, or put a copy in its place. */
void hideaway_bring_back(const struct recording *recording)
{
    if (!recording->is_hidden || bring_into(recording, recording->directory))
        return;
    int copy = recording_is_copy(recording->path, recording->control)
                   ? open(recording->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                   : -1;
    if (copy < 0 || !bring_into(recording, copy))
        hideaway_remove(recording);
    if (copy >= 0)
        close(copy);
}

void hideaway_remove(const struct recording *recording)
{
    if (recording->hideaway)
        remove_tree(recording->hideaway);
}
