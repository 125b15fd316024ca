#include "base/files.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic int64_t allowance = INT64_MAX;

void limit_writes(int64_t bytes)
{
    allowance = bytes;
}

bool writes_are_over_limit(void)
{
    return allowance < 0;
}

bool write_at(int fd, const void *bytes, size_t size, int64_t offset)
{
    if (atomic_fetch_sub(&allowance, (int64_t)size) < (int64_t)size)
        return errno = ENOSPC, false;
    for (size_t done = 0; done < size;) {
        ssize_t moved = TEMP_FAILURE_RETRY(
            pwrite(fd, (const char *)bytes + done, size - done, offset + (int64_t)done));
        if (moved < 0)
            return false;
        done += (size_t)moved;
    }
    return true;
}

bool read_at(int fd, void *bytes, size_t size, int64_t offset)
{
    ssize_t moved = TEMP_FAILURE_RETRY(pread(fd, bytes, size, offset));
    if (moved >= 0 && (size_t)moved < size)
        errno = EIO;
    return moved >= 0 && (size_t)moved == size;
}

int set_apart(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

void close_others(bool (*is_wanted)(int fd, const void *context), const void *context)
{
    DIR *list = opendir("/proc/self/fd");
    for (const struct dirent *entry; list && (entry = readdir(list));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != dirfd(list) && !is_wanted(fd, context))
            close(fd);
    }
    if (list)
        closedir(list);
}

bool is_same_file(const char *input, const char *output)
{
    struct stat a, b;
    return !(strcmp(input, "-") ? stat(input, &a) : fstat(STDIN_FILENO, &a)) && !stat(output, &b) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

const char *temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    if (directory && *directory)
        return directory;
    return access("/tmp", W_OK) ? "." : "/tmp";
}

static void remove_tree_at(int parent, const char *name)
{
    _Alignas(struct dirent64) char entries[2048];
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    for (ssize_t size; fd >= 0 && (size = getdents64(fd, entries, sizeof entries)) > 0;) {
        const struct dirent64 *entry;
        for (ssize_t at = 0; at < size; at += entry->d_reclen) {
            entry = (const void *)(entries + at);
            if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..") &&
                unlinkat(fd, entry->d_name, 0))
                remove_tree_at(fd, entry->d_name);
        }
    }
    if (fd >= 0)
        close(fd);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void remove_tree(const char *path)
{
    remove_tree_at(AT_FDCWD, path);
}

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static const char *volatile doomed[8], *volatile doomed_tree;

static void remove_doomed(void)
{
    if (doomed_tree)
        remove_tree(doomed_tree);
    for (size_t i = COUNT_OF(doomed); i--;)
        if (doomed[i] && unlink(doomed[i]))
            rmdir(doomed[i]);
}

static void remove_and_die(int number)
{
    remove_doomed();
    raise(number);
}

/* Signals that someone else handles or ignores are left to them. */
static void swap_handlers(void (*from)(int), void (*to)(int))
{
    struct sigaction old, new = {.sa_handler = to, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        if (!sigaction(fatal_signals[i], NULL, &old) && old.sa_handler == from)
            sigaction(fatal_signals[i], &new, NULL);
}

void remove_on_exit(const char *path)
{
    static bool registered;
    if (!registered)
        registered = !atexit(remove_doomed);
    swap_handlers(SIG_DFL, remove_and_die);
    size_t i = 0;
    while (i + 1 < COUNT_OF(doomed) && doomed[i])
        i++;
    doomed[i] = path;
}

void forget_on_exit(const char *path)
{
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(doomed); i++) {
        if (doomed[i] == path)
            doomed[i] = NULL;
        any = any || doomed[i];
    }
    if (!any)
        swap_handlers(remove_and_die, SIG_DFL);
}

void remove_tree_on_exit(const char *path)
{
    if (path)
        remove_on_exit(path);
    else if (doomed_tree)
        forget_on_exit(doomed_tree);
    doomed_tree = path;
}

void forget_all_on_exit(void)
{
    doomed_tree = NULL;
    for (size_t i = 0; i < COUNT_OF(doomed); i++)
        doomed[i] = NULL;
}

bool draft_can_become(const char *path, bool replace, struct error *error)
{
    struct stat status;
    if (lstat(path, &status))
        return errno == ENOENT || FAIL(error, "%s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL(error, "%s: exists, and is not a plain file", path);
    return replace || FAIL(error, "%s: exists; --force replaces it", path);
}

bool draft_open(struct draft *draft, const char *path, struct error *error)
{
    draft->path = xformat("%s.partial-XXXXXX", path);
    draft->fd = mkostemp(draft->path, O_CLOEXEC);
    if (draft->fd < 0) {
        error_set(error, "%s: %s", path, strerror(errno));
        free(draft->path);
        return false;
    }
    remove_on_exit(draft->path);
    return true;
}

bool draft_close(struct draft *draft, const char *path, bool replace, struct error *error)
{
    /* An earlier file gives way only to one that is safe on disk. */
    if (!failed(error) && !access(path, F_OK) && fsync(draft->fd))
        error_set(error, "%s: %s", path, strerror(errno));
    if (close(draft->fd))
        error_set(error, "%s: %s", path, strerror(errno));
    if (!failed(error) && draft_can_become(path, replace, error) && rename(draft->path, path))
        error_set(error, "%s: %s", path, strerror(errno));
    if (failed(error))
        unlink(draft->path);
    forget_on_exit(draft->path);
    free(draft->path);
    return !failed(error);
}
