#include "formats/recording/directory.h"

#include "base/files.h"
#include "base/memory.h"
#include "probes/abi/kernel.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    NAP_MS = 20,
    READER_PATIENCE_MS = 10000,
};

const char *const recording_file_names[RECORDING_FILES] = {"control", "notes", "events", "totals"};

static int open_in(const char *directory, const char *name, int flags)
{
    char *path = xformat("%s/%s", directory, name);
    int file = open(path, flags | O_CLOEXEC | O_NONBLOCK);
    free(path);
    return file;
}

bool recording_save(const struct recording *recording, int patience_ms)
{
    struct raw_control *control = recording->control;
    struct raw_keeper *shared = &control->keeper;
    uint32_t asked = ++shared->saves_asked;
    pool_wake_keeper(control);
    for (uint32_t done; (int32_t)((done = shared->saves_done) - asked) < 0;) {
        if (kernel_wait(&shared->saves_done, done, NAP_MS))
            continue;
        if (access(control->pool_path, F_OK) || (patience_ms -= NAP_MS) < 0)
            return false;
        if (recording->keeper)
            kill(recording->keeper, SIGCONT);
    }
    return true;
}

bool recording_exists(const char *path)
{
    char magic[sizeof RAW_MAGIC];
    int file = open_in(path, "control", O_RDONLY);
    if (file < 0)
        return false;
    bool exists =
        read_at(file, magic, sizeof magic, 0) &&
        (!memcmp(magic, RAW_MAGIC, sizeof magic) || !memcmp(magic, RAW_MAGIC_1, sizeof magic));
    close(file);
    return exists;
}

/* Version 1 had the first part of the struct, and none of what the rest tells of. */
static bool read_control(int file, struct raw_control *control)
{
    return read_at(file, control, offsetof(struct raw_control, pool_path), 0) &&
           (!memcmp(control->magic, RAW_MAGIC_1, sizeof RAW_MAGIC_1) ||
            read_at(file, control, RECORDING_CONTROL_SIZE, 0));
}

bool recording_is_copy(const char *path, const struct raw_control *control)
{
    struct raw_control *stored = xcalloc(1, sizeof *stored);
    int file = open_in(path, "control", O_RDONLY);
    bool is_copy = read_control(file, stored) && stored->start_time == control->start_time;
    if (file >= 0)
        close(file);
    free(stored);
    return is_copy;
}

/* `path` is in a struct raw_control. Its process may be another by now. */
static bool is_held_by_tracetui(const char path[64])
{
    char link[64] = "";
    return memchr(path, '\0', 64) && !strncmp(path, "/proc/", 6) &&
           readlink(path, link, sizeof link - 1) > 0 && !strncmp(link, "/memfd:tracetui-", 16);
}

static void unmap_pool(struct pool *pool)
{
    char *first = (char *)pool->control;
    for (size_t i = 0; i < POOL_MOST_SEGMENTS && pool->segments[i]; i++)
        if ((uintptr_t)pool->segments[i] - (uintptr_t)first >= pool->first_size)
            munmap(pool->segments[i], POOL_SEGMENT_SIZE);
    if (first)
        munmap(first, pool->first_size);
    free(pool);
}

bool recording_join(struct recording *recording, const char *path)
{
    struct raw_control *stored = xcalloc(1, sizeof *stored);
    int file = open_in(path, "control", O_RDONLY);
    bool is_found = read_control(file, stored) && is_held_by_tracetui(stored->pool_path);
    recording->path = xstrdup(path);
    recording->pool = xcalloc(1, sizeof *recording->pool);
    recording->pool_file = is_found ? set_apart(open(stored->pool_path, O_RDWR | O_CLOEXEC)) : 0;
    is_found = recording->pool_file > 0 && pool_map(recording->pool, recording->pool_file) &&
               recording->pool->control->start_time == stored->start_time;
    recording->control = recording->pool->control;
    if (file >= 0)
        close(file);
    free(stored);
    return is_found;
}

static void open_keepers_files(struct recording *recording, const struct raw_keeper *keeper)
{
    for (int i = 0; i < RECORDING_FILES; i++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/fd/%d", keeper->pid, keeper->files[i]);
        int file = set_apart(open(path, O_RDONLY | O_CLOEXEC));
        if (file > 0 && recording->files[i] > 0)
            close(recording->files[i]);
        recording->files[i] = file > 0 ? file : recording->files[i];
    }
}

void recording_follow_keeper(struct recording *recording)
{
    if (recording->control->keeper.is_in_memory)
        open_keepers_files(recording, &recording->control->keeper);
}

/* Whether the files are not in the directory. `place` is empty if they have no names. */
static bool is_elsewhere(const char *path, char place[PATH_MAX])
{
    int file = open_in(path, RECORDING_ELSEWHERE, O_RDONLY);
    ssize_t size = file < 0 ? 0 : read(file, place, PATH_MAX - 1);
    place[MAX(size, 0)] = '\0';
    if (file >= 0)
        close(file);
    return file >= 0;
}

/* They may be on their way back, so the directory is tried last. */
static bool open_by_name(struct recording *recording, const char *path, struct error *error)
{
    char place[PATH_MAX];
    bool is_away = is_elsewhere(path, place);
    for (int i = 0; i < RECORDING_FILES; i++) {
        int *file = &recording->files[i];
        if (*file <= 0 && *place)
            *file = set_apart(open_in(place, recording_file_names[i], O_RDONLY));
        if (*file <= 0)
            *file = set_apart(open_in(path, recording_file_names[i], O_RDONLY));
        if (*file > 0 || i == RECORDING_TOTALS)
            continue;
        if (!is_away)
            return FAIL(error, "%s: %s", recording_file_names[i], strerror(errno));
        return *place ? FAIL(error, "its files were kept in %s: %s", place, strerror(errno))
                      : FAIL(error, "its files were held by its keeper, which is gone or out of "
                                    "reach");
    }
    return true;
}

static bool open_files(struct recording *recording, const char *path, bool saves,
                       struct error *error)
{
    struct recording running = {0};
    if (recording_join(&running, path)) {
        if (saves)
            recording_save(&running, READER_PATIENCE_MS);
        open_keepers_files(recording, &running.control->keeper);
    }
    recording_close(&running);
    recording->path = xstrdup(path);
    recording->control = xcalloc(1, sizeof *recording->control);
    if (!open_by_name(recording, path, error))
        return false;
    return read_control(recording->files[RECORDING_CONTROL], recording->control) ||
           FAIL(error, "control: the file is cut short");
}

bool recording_open(struct recording *recording, const char *path, struct error *error)
{
    return open_files(recording, path, true, error);
}

bool recording_open_saved(struct recording *recording, const char *path, struct error *error)
{
    return open_files(recording, path, false, error);
}

uint64_t recording_stamp(const struct recording *recording)
{
    uint64_t stamp = recording->control->state + 1;
    struct stat status;
    for (int i = RECORDING_EVENTS; i <= RECORDING_TOTALS; i++)
        if (!fstat(recording->files[i], &status))
            stamp = (stamp * 31 + raw_mtime(&status)) * 31 + (uint64_t)status.st_size;
    return stamp;
}

bool recording_is_kept(const struct recording *recording)
{
    return is_held_by_tracetui(recording->control->probe_path);
}

bool recording_is_live(const struct recording *recording)
{
    return !(recording->control->state & RAW_STOPPED) && recording_is_kept(recording);
}

void recording_close(struct recording *recording)
{
    if (recording->pool)
        unmap_pool(recording->pool);
    else
        free(recording->control);
    for (int i = 0; i < RECORDING_FILES; i++)
        if (recording->files[i] > 0)
            close(recording->files[i]);
    if (recording->directory > 0)
        close(recording->directory);
    if (recording->pool_file > 0)
        close(recording->pool_file);
    free(recording->path);
    free(recording->hideaway);
    *recording = (struct recording){0};
}
