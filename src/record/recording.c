#include "record/recording.h"

#include "base/files.h"
#include "base/units.h"
#include "probes/abi/filter.h"
#include "record/hideaway.h"
#include "rules/rules.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_DRIFT 2e-6

enum {
    SETTLING_MS = 40,
    POOL_ALIGNMENT = 64 << 10, /* the largest page */
};

/* The kernel uses the processor's counter only if it is steady, and alike on all processors. */
static bool kernel_trusts_tsc(void)
{
    char name[8] = "";
    int file = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                    O_RDONLY | O_CLOEXEC);
    bool trusts = file >= 0 && read(file, name, sizeof name - 1) > 0 && !strcmp(name, "tsc\n");
    if (file >= 0)
        close(file);
    return trusts;
}

/* Both clocks at one moment. A reading that was interrupted is taken again. */
static uint64_t read_clocks(uint32_t options, int64_t *monotonic)
{
    uint64_t best = 0, least = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        uint64_t before = raw_fine_time(options);
        int64_t now = monotonic_now();
        uint64_t span = raw_fine_time(options) - before;
        if (span < least || !i) {
            least = span;
            best = before + span / 2;
            *monotonic = now;
        }
    }
    return best;
}

bool recording_clock_is_settled(const struct recording *recording)
{
    const struct raw_control *control = recording->control;
    return control->end_time - control->start_time > SETTLING_MS * control->ticks_per_ms;
}

/* Times are converted while the program runs, and again if the scale changes. So once it is known
 * well it stays, unless it has become wrong by more than clocks wander. */
void recording_tick(struct recording *recording)
{
    struct raw_control *control = recording->control;
    int64_t monotonic;
    uint64_t now = read_clocks(control->options, &monotonic);
    double elapsed = (double)(monotonic - recording->began);
    double ticks = (double)(now - control->start_time) / 0x1p32;
    bool is_kept = control->ticks_per_ms && recording_clock_is_settled(recording) &&
                   fabs(ticks * (double)control->scale - elapsed) <
                       (double)(10 * MICROSECOND) + elapsed * MOST_DRIFT;
    if (control->options & RAW_OPTION_TSC && now > control->start_time && !is_kept)
        control->scale = (uint64_t)(elapsed / ticks);
    control->end_time = now;
    raw_advance_coarse_time(control, now);
}

int recording_tick_ms(const struct recording *recording)
{
    const struct raw_control *control = recording->control;
    if (control->options & RAW_OPTION_COARSE || control->needs_polling)
        return 1;
    return recording_clock_is_settled(recording) ? 100 : SETTLING_MS + 1;
}

static void start_clock(struct recording *recording)
{
    struct raw_control *control = recording->control;
    struct timespec epoch;
    clock_gettime(CLOCK_REALTIME, &epoch);
    control->start_epoch_ns = epoch.tv_sec * SECOND + epoch.tv_nsec;
    control->start_time = read_clocks(control->options, &recording->began);
    control->scale = UINT64_C(1) << 32;
    while (monotonic_now() - recording->began < 100 * MICROSECOND)
        continue;
    recording_tick(recording);
    control->ticks_per_ms = ((uint64_t)MILLISECOND << 32) / control->scale;
}

/* Every /dev/null is one file, so ours are opened again with flags that no other will have. */
static void identify_stream(struct raw_stream *stream, int descriptor)
{
    struct stat status, null;
    if (fstat(descriptor, &status))
        return;
    int marks = O_DSYNC | (descriptor == STDERR_FILENO ? O_APPEND : 0), marked;
    if (S_ISCHR(status.st_mode) && !stat("/dev/null", &null) && status.st_rdev == null.st_rdev &&
        (marked = open("/dev/null", (fcntl(descriptor, F_GETFL) & O_ACCMODE) | marks)) >= 0) {
        dup2(marked, descriptor);
        close(marked);
        stream->marks = (uint32_t)marks;
        status = null;
    }
    stream->device = status.st_dev;
    stream->inode = status.st_ino;
    stream->open = true;
}

/* git takes no notice of a directory that ignores all that is in it. */
static bool create_files(struct recording *recording)
{
    int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
    recording->directory = set_apart(open(recording->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    int ignore = openat(recording->directory, ".gitignore", flags, 0600);
    bool is_made = ignore >= 0 && write_at(ignore, "*\n", 2, 0);
    if (ignore >= 0)
        close(ignore);
    return is_made && hideaway_create_files(recording);
}

/* It is sealed, since a page that was cut from it would be SIGBUS in the program. */
static bool create_pool(struct recording *recording, size_t control_size)
{
    uint64_t offset = (control_size + POOL_ALIGNMENT - 1) / POOL_ALIGNMENT * POOL_ALIGNMENT;
    int file = set_apart(memfd_create("tracetui-pool", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    recording->pool_file = file;
    recording->pool = xcalloc(1, sizeof *recording->pool);
    if (file < 0 || (errno = posix_fallocate(file, 0, (off_t)offset + POOL_SEGMENT_SIZE)) ||
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) ||
        !write_at(file, RAW_MAGIC, sizeof RAW_MAGIC, 0) ||
        !write_at(file, &offset, sizeof offset, offsetof(struct raw_control, pool.offset)) ||
        !pool_map(recording->pool, file))
        return false;
    recording->control = recording->pool->control;
    recording->control->pool.segments = 1;
    return true;
}

bool recording_create(struct recording *recording, const char *path,
                      const struct recording_options *options, const struct rules *rules,
                      struct error *error)
{
    if (!create_pool(recording, sizeof *recording->control + rules_size(rules)))
        return FAIL(error, "cannot set memory aside for the recording: %s", strerror(errno));
    if (mkdir(path, 0700))
        return errno == EEXIST
                   ? FAIL(error, "%s is another run's recording; load it, or remove it", path)
                   : FAIL(error, "cannot record in %s: %s; choose another place with -o", path,
                          strerror(errno));
    if (!(recording->path = realpath(path, NULL)) || !create_files(recording)) {
        error_set(error, "%s: %s", path, strerror(errno));
        recording_remove(recording);
        rmdir(path);
        return false;
    }
    struct raw_control *control = recording->control;
    control->options = options->options | (kernel_trusts_tsc() ? RAW_OPTION_TSC : 0);
    control->sample_hz = options->sample_hz;
    control->recorder_pid = getpid();
    control->keeper.last = options->last;
    control->keeper.max_size = options->max_size;
    snprintf(control->directory, sizeof control->directory, "%s", recording->path);
    rules_install(rules, control);
    identify_stream(&control->streams[0], STDOUT_FILENO);
    identify_stream(&control->streams[1], STDERR_FILENO);
    start_clock(recording);
    if (options->paused) {
        control->state = RAW_PAUSED;
        /* The function that ends such a pause must be heard. */
        control->standby.round = !filter_has_kind(control, RULE_START);
        control->paused_at = control->start_time;
        recorder_note(recording->pool,
                      (struct raw_note){.kind = NOTE_PAUSE, .a = control->start_time}, NULL, NULL);
    }
    return true;
}

/* NULL if it has been removed. */
static char *present_path(const struct recording *recording)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", recording->directory);
    return recording->directory > 0 ? realpath(link, NULL) : NULL;
}

char *recording_whereabouts(const struct recording *recording)
{
    for (int i = 0; i < RECORDING_FILES; i++) {
        struct stat held, named;
        if (fstat(recording->files[i], &held) ||
            fstatat(recording->directory, recording_file_names[i], &named, 0) ||
            held.st_dev != named.st_dev || held.st_ino != named.st_ino)
            return NULL;
    }
    return present_path(recording);
}

/* Whatever the program put there is left to it. */
static void remove_directory(const char *path)
{
    DIR *directory = opendir(path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        bool is_ours = !strcmp(entry->d_name, ".gitignore") ||
                       !strcmp(entry->d_name, RECORDING_ELSEWHERE) ||
                       glob_matches("powershell-*.dll", entry->d_name);
        for (int i = 0; i < RECORDING_FILES; i++)
            is_ours |= !strcmp(entry->d_name, recording_file_names[i]);
        if (is_ours)
            unlinkat(dirfd(directory), entry->d_name, 0);
    }
    if (directory)
        closedir(directory);
    rmdir(path);
}

void recording_remove(const struct recording *recording)
{
    char *path = present_path(recording);
    hideaway_remove(recording);
    if (path)
        remove_directory(path);
    free(path);
    if (recording->path && recording_is_copy(recording->path, recording->control))
        remove_directory(recording->path);
}
