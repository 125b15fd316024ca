/* No name in an archive decides where a file goes. Each of its directories becomes a numbered one,
 * and a file keeps only its last name; links and devices are never made. */
#include "load/unpack.h"

#include "base/files.h"
#include "base/intern.h"
#include "formats/format.h"
#include "formats/packing.h"
#include "formats/scan.h"
#include "query/db.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    COPY_SIZE = 256 << 10,
    MOST_FILES = 100000
};

struct unpacking {
    struct input *input;
    struct unpacked *unpacked;
    struct intern directories;
    int64_t room, files;
    char *block;
};

static void copy_file(struct unpacking *unpacking, const char *path)
{
    struct error *error = unpacking->input->error;
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    int64_t offset = 0;
    size_t size = COPY_SIZE;
    for (; fd >= 0 && size == COPY_SIZE && !failed(error); offset += (int64_t)size) {
        size = packing_read(unpacking->input->archive, unpacking->block, COPY_SIZE);
        unpacking->room -= (int64_t)size;
        if (unpacking->room < 0)
            error_set(error, "would take more than half of the free space in %s when unpacked",
                      unpacking->unpacked->directory);
        else if (!write_at(fd, unpacking->block, size, offset))
            error_set(error, "%s: %s", path, strerror(errno));
    }
    if (fd < 0 || close(fd))
        error_set(error, "%s: %s", path, strerror(errno));
}

static void add_other(struct unpacked *unpacked, struct text directory, struct text name)
{
    if (!unpacked->others++)
        unpacked->first_other = xformat("%.*s%.*s", TEXT_ARGS(directory), TEXT_ARGS(name));
}

static void add_file(struct unpacking *unpacking, struct text member)
{
    struct text name = base_name(member);
    /* macOS adds a hidden file of attributes beside each. */
    if (!name.size || *name.data == '.' || name.size > NAME_MAX) {
        add_other(unpacking->unpacked, TEXT(""), member);
        return;
    }
    size_t known = unpacking->directories.ends.count;
    uint32_t number = intern_add(&unpacking->directories, text_between(member.data, name.data));
    char *directory = xformat("%s/%u", unpacking->unpacked->directory, number);
    char *path = xformat("%s/%.*s", directory, TEXT_ARGS(name));
    if (++unpacking->files > MOST_FILES)
        error_set(unpacking->input->error, "holds more files than the limit of %d", MOST_FILES);
    else if (number > known && mkdir(directory, 0700))
        error_set(unpacking->input->error, "%s: %s", directory, strerror(errno));
    else
        copy_file(unpacking, path);
    free(directory);
    free(path);
}

static void add_trace(struct unpacking *unpacking, const char *path, struct text directory,
                      const char *name)
{
    take_prefix(&directory, TEXT("./"));
    *ARRAY_ADD(unpacking->unpacked->paths) = xstrdup(path);
    *ARRAY_ADD(unpacking->unpacked->names) =
        xformat("%s/%.*s%s", unpacking->input->name, TEXT_ARGS(directory), name);
}

/* An archive from a server may well hold some program's SQLite file. */
static bool is_our_database(const char *path)
{
    struct db *db = db_recognise(path) ? db_open(path, path, &(struct error){0}) : NULL;
    if (db)
        db_close(db);
    return db;
}

static void find_traces(struct unpacking *unpacking, uint32_t number)
{
    struct text shown = intern_text(&unpacking->directories, number);
    char *directory = xformat("%s/%u", unpacking->unpacked->directory, number);
    struct dirent **entries = NULL;
    int count = 0;
    if (format_is_known(directory))
        add_trace(unpacking, directory, shown, "");
    else
        count = scandir(directory, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char *path = xformat("%s/%s", directory, name);
        if (*name != '.' && (is_our_database(path) || format_is_known(path)))
            add_trace(unpacking, path, shown, name);
        else if (*name != '.')
            add_other(unpacking->unpacked, shown, text_of(name));
        free(path);
        free(entries[i]);
    }
    free(entries);
    free(directory);
}

void unpack(struct input *input, const char *place, struct unpacked *unpacked)
{
    struct unpacking unpacking = {.input = input, .unpacked = unpacked};
    struct statvfs disk;
    *unpacked = (struct unpacked){.directory = xformat("%s/.tracetui-XXXXXX", place)};
    if (statvfs(place, &disk) || !mkdtemp(unpacked->directory)) {
        error_set(input->error, "temporary directory in %s: %s", place, strerror(errno));
        *unpacked->directory = '\0';
        return;
    }
    remove_tree_on_exit(unpacked->directory);
    unpacking.room = (int64_t)(disk.f_bavail * disk.f_frsize / 2);
    unpacking.block = xmalloc(COPY_SIZE);
    for (const char *member; (member = packing_next_file(input->archive));)
        add_file(&unpacking, text_of(member));
    unpacked->is_damaged = packing_is_damaged(input->archive);
    for (uint32_t number = 1; number <= unpacking.directories.ends.count && !failed(input->error);
         number++)
        find_traces(&unpacking, number);
    if (!unpacked->paths.count)
        error_set(input->error, "is an archive that %s",
                  unpacked->is_damaged
                      ? "is cut or damaged before any trace"
                      : "holds no trace that tracetui knows; archives inside it are not opened");
    intern_free(&unpacking.directories);
    free(unpacking.block);
}

void unpacked_remove(struct unpacked *unpacked)
{
    remove_tree(unpacked->directory);
    remove_tree_on_exit(NULL);
    for (size_t i = 0; i < unpacked->paths.count; i++) {
        free(unpacked->paths.items[i]);
        free(unpacked->names.items[i]);
    }
    free(unpacked->paths.items);
    free(unpacked->names.items);
    free(unpacked->first_other);
    free(unpacked->directory);
}
