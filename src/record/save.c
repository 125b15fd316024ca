/* From a recording to its database. The program cannot be run again, so when there is no room more
 * of the timeline is given up, and when the place is gone another is found. */
#include "base/files.h"
#include "base/progress.h"
#include "formats/recording/reader.h"
#include "record/head_start.h"
#include "record/hideaway.h"
#include "record/keeper/keeper.h"
#include "record/request.h"
#include "store/store.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <sys/statvfs.h>
#include <unistd.h>

struct saving {
    struct recording *recording;
    struct reading *reading;
    struct store_options options;
    struct head_start *head; /* may be NULL */
};

static int64_t free_space_beside(const char *path)
{
    struct statvfs disk;
    char *copy = xstrdup(path);
    bool is_known = !statvfs(dirname(copy), &disk) && disk.f_blocks;
    free(copy);
    return is_known ? (int64_t)MIN((double)disk.f_bavail * (double)disk.f_frsize, 0x1p60)
                    : INT64_MAX;
}

static bool write_database(const struct saving *saving, const char *path, int64_t room,
                           struct error *error)
{
    if (!head_start_finish(saving->head, path, saving->reading, room)) {
        limit_writes(room);
        struct trace *trace = store_create(path, &saving->options, error);
        if (trace) {
            store_begin_file(trace, "recording");
            recording_read(saving->recording, trace, saving->reading, error);
            store_finish(trace);
        }
    }
    progress_clear();
    return !failed(error);
}

/* False if the keeper can give up nothing more. */
static bool shrink(struct recording *recording)
{
    struct raw_keeper *keeper = &recording->control->keeper;
    int64_t before = keeper->expected;
    keeper->max_size = MAX(before * 2 / 3, RECORDING_LEAST_SIZE);
    bool has_shrunk = recording_save(recording, INT_MAX) && keeper->expected < before;
    recording_follow_keeper(recording);
    return has_shrunk;
}

/* More is given up only if that was the fault, and never for a disk that is all but full. */
static bool save_as(const struct saving *saving, const char *path, struct error *error)
{
    const struct raw_keeper *keeper = &saving->recording->control->keeper;
    int64_t free_space = free_space_beside(path);
    int64_t bound = !keeper->is_in_memory ? keeper->bound
                    : keeper->max_size    ? MIN(keeper->max_size, free_space)
                                          : free_space / 2;
    for (;;) {
        *error = (struct error){0};
        bool is_written =
            write_database(saving, path, bound - (keeper->is_in_memory ? 0 : keeper->used), error);
        bool was_over = writes_are_over_limit();
        limit_writes(INT64_MAX);
        if (is_written || !was_over || bound < RECORDING_LEAST_SIZE || !shrink(saving->recording))
            return is_written;
    }
}

/* The program may have removed them, as `make clean` does. */
static void make_parents(const char *path)
{
    char *copy = xstrdup(path);
    for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(copy, 0777);
    }
    free(copy);
}

static char *place_for(const struct recording *recording, const char *path)
{
    char *copy = xstrdup(path);
    struct stat directory;
    bool is_there = !stat(dirname(copy), &directory) && directory.st_nlink;
    free(copy);
    if (is_there)
        return xstrdup(path);
    char *whole = xstrdup(recording->path);
    whole[strlen(whole) - strlen(RECORDING_SUFFIX)] = '\0';
    make_parents(whole);
    return whole;
}

static char *save_elsewhere(const struct saving *saving, const char *path)
{
    struct error error = {0};
    char *directory = xformat("%s/tracetui-XXXXXX", temporary_directory()), *copy = xstrdup(path);
    char *other = mkdtemp(directory) ? xformat("%s/%s", directory, basename(copy)) : NULL;
    if (other && !save_as(saving, other, &error)) {
        rmdir(directory);
        free(other);
        other = NULL;
    }
    free(directory);
    free(copy);
    return other;
}

static struct store_options options_for(const struct request *request,
                                        const struct reading *reading)
{
    return (struct store_options){.replace = request->replaces,
                                  .min_duration = request->min_duration,
                                  .progress = reading->progress};
}

struct head_start *save_early(const struct request *request, const struct recording *recording,
                              const struct reading *reading, const char *path)
{
    struct store_options options = options_for(request, reading);
    return head_start_begin(recording, path, &options);
}

char *save_recording(const struct request *request, struct recording *recording,
                     struct reading *reading, struct head_start *head, const char *path,
                     bool *is_in_place)
{
    struct error error = {0};
    struct saving saving = {recording, reading, options_for(request, reading), head};
    char *place = place_for(recording, path);
    if ((*is_in_place = save_as(&saving, place, &error)))
        return place;
    free(place);
    tell("%s", error.message);
    hideaway_bring_back(recording);
    char *kept = recording_whereabouts(recording);
    if ((place = save_elsewhere(&saving, path)))
        tell("the trace is in %s instead", place);
    else if (kept && !recording->control->keeper.is_in_memory)
        tell("the recording is kept; make a database of it with: tracetui load %s -o DB", kept);
    else
        tell("the recording is lost, since its files were not on the disk any more");
    if (!place && recording->control->keeper.is_in_memory)
        recording_remove(recording);
    free(kept);
    return place;
}
