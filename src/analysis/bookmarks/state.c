#include "analysis/bookmarks/state.h"

#include "base/files.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_STATE = 64 << 20
};

/* For the caller to free. */
static char *state_path(const char *name, struct error *error)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && *state == '/')
        return xformat("%s/tracetui/%s", state, name);
    if (home && *home == '/')
        return xformat("%s/.local/state/tracetui/%s", home, name);
    error_set(error, "there is nowhere to keep this; set XDG_STATE_HOME to a directory");
    return NULL;
}

static bool read_whole(const char *path, struct buffer *content, struct error *error)
{
    content->size = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR || FAIL(error, "%s: %s", path, strerror(errno));
    struct stat status;
    errno = EFBIG;
    if (!fstat(fd, &status) && status.st_size <= LARGEST_STATE &&
        read_at(fd, buffer_room(content, (size_t)status.st_size), (size_t)status.st_size, 0))
        content->size = (size_t)status.st_size;
    else
        error_set(error, "%s: %s", path, strerror(errno));
    close(fd);
    return !failed(error);
}

bool state_read(const char *name, struct buffer *content, struct error *error)
{
    char *path = state_path(name, &(struct error){0});
    content->size = 0;
    bool was_read = !path || read_whole(path, content, error);
    free(path);
    return was_read;
}

/* Makes the directories that lead to the file, and gives the last one, locked; or -1. */
static int lock_directory(char *path, struct error *error)
{
    int fd = -1;
    for (char *slash = path; !failed(error) && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        bool is_last = !strchr(slash + 1, '/');
        if ((access(path, F_OK) && mkdir(path, S_IRWXU) && errno != EEXIST) ||
            (is_last && (fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0))
            error_set(error, "%s: %s; set XDG_STATE_HOME to a directory that you can write to",
                      path, strerror(errno));
    }
    /* Some network file systems have no locks; the rename still keeps the file whole. */
    if (fd >= 0)
        flock(fd, LOCK_EX);
    return fd;
}

bool state_change(const char *name,
                  bool (*change)(void *context, struct buffer *content, struct error *error),
                  void *context, struct error *error)
{
    char *path = state_path(name, error);
    int lock = path ? lock_directory(path, error) : -1;
    struct buffer content = {0};
    struct draft draft;
    if (lock >= 0 && read_whole(path, &content, error) && change(context, &content, error) &&
        draft_open(&draft, path, error)) {
        if (!write_at(draft.fd, content.data, content.size, 0))
            error_set(error, "%s: %s", path, strerror(errno));
        draft_close(&draft, path, true, error);
    }
    if (lock >= 0)
        close(lock);
    buffer_free(&content);
    free(path);
    return !failed(error);
}
