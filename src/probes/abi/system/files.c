/* The system calls that name a file. */
#include "probes/abi/system/calls.h"

#include <errno.h>
#include <unistd.h>

enum file_detail {
    DETAIL_NONE,
    DETAIL_FLAGS,
    DETAIL_HOW, /* the flags are first in a struct */
    DETAIL_CREAT,
    DETAIL_ACCESS,
    DETAIL_CONTENT, /* of a symbolic link, which was read */
    DETAIL_SYMLINK, /* the same, which is the first argument */
    DETAIL_OTHER_PATH,
    DETAIL_MODE,
    DETAIL_OWNER,
};

/* A call's first argument is its name, or a directory and then its name. What the detail is made of
 * comes next. */
struct file_call {
    char operation[9];
    bool is_at;
    uint8_t detail;
};

static const struct file_call calls[] = {
    [SYS_openat] = {"open", true, DETAIL_FLAGS},
    [SYS_openat2] = {"open", true, DETAIL_HOW},
    [SYS_newfstatat] = {"stat", true, DETAIL_NONE},
    [SYS_statx] = {"stat", true, DETAIL_NONE},
    [SYS_faccessat] = {"access", true, DETAIL_ACCESS},
    [SYS_faccessat2] = {"access", true, DETAIL_ACCESS},
    [SYS_readlinkat] = {"readlink", true, DETAIL_CONTENT},
    [SYS_renameat] = {"rename", true, DETAIL_OTHER_PATH},
    [SYS_renameat2] = {"rename", true, DETAIL_OTHER_PATH},
    [SYS_unlinkat] = {"remove", true, DETAIL_NONE},
    [SYS_mkdirat] = {"mkdir", true, DETAIL_NONE},
    [SYS_linkat] = {"link", true, DETAIL_OTHER_PATH},
    [SYS_symlinkat] = {"link", true, DETAIL_SYMLINK},
    [SYS_chdir] = {"chdir", false, DETAIL_NONE},
    [SYS_fchdir] = {"chdir", false, DETAIL_NONE},
    [SYS_fchmodat] = {"chmod", true, DETAIL_MODE},
    [SYS_fchmodat2] = {"chmod", true, DETAIL_MODE},
    [SYS_fchownat] = {"chown", true, DETAIL_OWNER},
#ifdef SYS_open
    [SYS_open] = {"open", false, DETAIL_FLAGS},
    [SYS_creat] = {"open", false, DETAIL_CREAT},
    [SYS_stat] = {"stat", false, DETAIL_NONE},
    [SYS_lstat] = {"stat", false, DETAIL_NONE},
    [SYS_access] = {"access", false, DETAIL_ACCESS},
    [SYS_readlink] = {"readlink", false, DETAIL_CONTENT},
    [SYS_rename] = {"rename", false, DETAIL_OTHER_PATH},
    [SYS_unlink] = {"remove", false, DETAIL_NONE},
    [SYS_rmdir] = {"remove", false, DETAIL_NONE},
    [SYS_mkdir] = {"mkdir", false, DETAIL_NONE},
    [SYS_link] = {"link", false, DETAIL_OTHER_PATH},
    [SYS_symlink] = {"link", false, DETAIL_SYMLINK},
    [SYS_chmod] = {"chmod", false, DETAIL_MODE},
    [SYS_chown] = {"chown", false, DETAIL_OWNER},
    [SYS_lchown] = {"chown", false, DETAIL_OWNER},
#endif
};

bool files_have_call(long number)
{
    return (unsigned long)number < sizeof calls / sizeof *calls && *calls[number].operation;
}

/* Gives its size, or 0. A directory that is gone, or beyond the root, has no path. */
static size_t find_directory(const struct system_source *source, int directory, char *path,
                             size_t room)
{
    char name[48] = "";
    struct phrase link = {name, .room = sizeof name - 1};
    long size;
    if (directory == AT_FDCWD && !source->tid) {
        size = KERNEL(getcwd, path, room) - 1;
    } else {
        if (source->tid)
            phrase_add_number(&link, "/proc/", source->tid);
        else
            phrase_add(&link, TEXT("/proc/self"));
        if (directory == AT_FDCWD)
            phrase_add(&link, TEXT("/cwd"));
        else
            phrase_add_number(&link, "/fd/", directory);
        size = KERNEL(readlinkat, AT_FDCWD, name, path, room);
    }
    return size > 0 && (size_t)size < room && *path == '/' ? (size_t)size : 0;
}

/* Drops "." and empty parts. A ".." takes the last part away only while all before it came from the
 * kernel, up to `real_end`, and so has no symbolic link in it. Gives the new end. */
static char *tidy(char *path, char *real_end, const char *end)
{
    char *to = real_end;
    for (const char *part = real_end, *stop; part < end; part = stop + 1) {
        stop = memchr(part, '/', (size_t)(end - part));
        stop = stop ? stop : end;
        struct text name = text_between(part, stop);
        if (to == real_end && text_equal(name, TEXT(".."))) {
            while (to > path && *--to != '/')
                continue;
            real_end = to;
        } else if (name.size && !text_equal(name, TEXT("."))) {
            *to++ = '/';
            to = (char *)memmove(to, name.data, name.size) + name.size;
        }
    }
    if (to == path)
        *to++ = '/';
    return to;
}

void draft_add_path(struct system_draft *draft, struct phrase *phrase, int directory,
                    struct text name)
{
    if (!name.size || phrase->room - phrase->size < SYSTEM_WORD_MOST)
        return;
    char *path = phrase->data + phrase->size;
    size_t size = 0;
    if (*name.data != '/') {
        size = find_directory(draft->source, directory, path,
                              phrase->room - phrase->size - SYSTEM_WORD_MOST);
        phrase->size += size > 1 ? size : 0;
        phrase_add(phrase, size ? TEXT("/") : NO_TEXT);
    }
    draft_add_name(draft, phrase, name);
    if (*name.data == '/' || size)
        phrase->size =
            (size_t)(tidy(path, path + (size > 1 ? size : 0), phrase->data + phrase->size) -
                     phrase->data);
}

static void add_if(struct phrase *phrase, bool holds, const char *word)
{
    phrase_add(phrase, holds && phrase->size ? TEXT(" ") : NO_TEXT);
    phrase_add(phrase, holds ? text_of(word) : NO_TEXT);
}

static void add_flags(struct phrase *detail, long flags)
{
    add_if(detail, flags & O_PATH, "path");
    add_if(detail, !(flags & O_PATH) && (flags & O_ACCMODE) != O_WRONLY, "read");
    add_if(detail, (flags & O_ACCMODE) != O_RDONLY, "write");
    add_if(detail, flags & O_CREAT, "create");
    add_if(detail, flags & O_EXCL, "exclusive");
    add_if(detail, flags & O_TRUNC, "truncate");
    add_if(detail, flags & O_APPEND, "append");
    add_if(detail, flags & O_DIRECTORY, "directory");
}

static void add_mode(struct phrase *detail, long mode)
{
    for (int shift = 9; shift >= 0; shift -= 3)
        phrase_add_number(detail, NULL, mode >> shift & 7);
}

static void add_content(struct system_draft *draft, uintptr_t address, long size)
{
    const struct system_source *source = draft->source;
    size_t most = size < SYSTEM_DETAIL_MOST ? (size_t)size : SYSTEM_DETAIL_MOST;
    phrase_add(&draft->detail, TEXT("to "));
    draft_add_name(
        draft, &draft->detail,
        source->tid ? (struct text){draft->word, source->fetch(source, draft->word, address, most)}
                    : (struct text){(const char *)address, most});
}

/* `next` is the arguments after the name. */
static void add_detail(struct system_draft *draft, const struct file_call *call, const long *next,
                       long result)
{
    struct phrase *detail = &draft->detail;
    long flags;
    switch (call->detail) {
    case DETAIL_FLAGS:
    case DETAIL_CREAT:
        add_flags(detail, call->detail == DETAIL_FLAGS ? *next : O_WRONLY | O_CREAT | O_TRUNC);
        break;
    case DETAIL_HOW:
        if (draft->source->fetch(draft->source, &flags, (uintptr_t)*next, sizeof flags) ==
            sizeof flags)
            add_flags(detail, flags);
        break;
    case DETAIL_ACCESS:
        add_if(detail, *next & R_OK, "read");
        add_if(detail, *next & W_OK, "write");
        add_if(detail, *next & X_OK, "execute");
        break;
    case DETAIL_CONTENT:
        if (result > 0)
            add_content(draft, (uintptr_t)*next, result);
        break;
    case DETAIL_SYMLINK:
        phrase_add(detail, TEXT("symbolic, to "));
        draft_add_name(draft, detail,
                       draft_read(draft, (uintptr_t)next[-2 - call->is_at], result >= 0));
        break;
    case DETAIL_OTHER_PATH:
        phrase_add(detail, TEXT("to "));
        draft_add_path(draft, detail, call->is_at ? (int)*next : AT_FDCWD,
                       draft_read(draft, (uintptr_t)next[call->is_at], result >= 0));
        break;
    case DETAIL_MODE:
        add_mode(detail, *next);
        break;
    case DETAIL_OWNER:
        phrase_add_number(detail, "user ", (int32_t)next[0]);
        phrase_add_number(detail, ", group ", (int32_t)next[1]);
        break;
    default:
        break;
    }
}

bool describe_file(struct system_draft *draft, const kernel_request request, long result)
{
    const struct file_call *call = &calls[request[0]];
    const long *next = request + 1 + (call->detail == DETAIL_SYMLINK);
    int directory = call->is_at ? (int)*next++ : AT_FDCWD;
    struct text name = TEXT(".");
    draft->operation = call->operation;
    /* By now the name of a new working directory would lead elsewhere. */
    if (request[0] == SYS_fchdir)
        directory = result ? (int)*next : AT_FDCWD;
    else if (request[0] != SYS_chdir || result)
        name = draft_read(draft, (uintptr_t)*next, kernel_has_read(result));
    /* With no name it is about an open file, as fstat is. */
    if (!name.size && directory != AT_FDCWD)
        return false;
    draft_add_path(draft, &draft->target, directory, name);
    add_detail(draft, call, next + 1, result);
    return true;
}
