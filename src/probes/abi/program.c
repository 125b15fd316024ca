#include "probes/abi/program.h"

#include "probes/abi/filter.h"
#include "probes/abi/kernel.h"

#include <link.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#define ENTRIES_SECTION "__patchable_function_entries"
#define GO_SECTION ".go.buildinfo"

/* The linker's name for the header of the file that this is part of. */
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

bool program_find(const char *name, const char *search, char path[PROGRAM_PATH_SIZE])
{
    size_t name_size = strlen(name) + 1;
    search = strchr(name, '/') ? "" : search ? search : "/bin:/usr/bin";
    for (;; search++) {
        size_t size = strcspn(search, ":");
        struct stat status;
        if (size + 1 + name_size <= PROGRAM_PATH_SIZE) {
            memcpy(path, search, size);
            path[size] = '/';
            memcpy(path + size + (size > 0), name, name_size);
            if (!KERNEL(faccessat, AT_FDCWD, path, X_OK) && kernel_stat(path, &status) &&
                S_ISREG(status.st_mode))
                return true;
        }
        if (!*(search += size))
            return false;
    }
}

static bool read_at(int file, void *to, size_t size, uint64_t offset)
{
    return KERNEL(pread64, file, to, size, offset) == (long)size;
}

/* Section headers are not loaded, so they are read from the file. */
static bool has_section(int file, const char *name)
{
    ElfW(Ehdr) header;
    ElfW(Shdr) section;
    char names[2048];
    if (!read_at(file, &header, sizeof header, 0) || !header.e_shnum ||
        !read_at(file, &section, sizeof section,
                 header.e_shoff + header.e_shstrndx * sizeof section))
        return false;
    size_t size = section.sh_size < sizeof names ? section.sh_size : sizeof names;
    return read_at(file, names, size, section.sh_offset) &&
           memmem(names, size, name, strlen(name) + 1);
}

static enum program_kind kind_of_elf(int file, const ElfW(Ehdr) * header)
{
    if (header->e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
        header->e_machine != __ehdr_start.e_machine)
        return PROGRAM_FOREIGN;
    for (unsigned i = 0; i < header->e_phnum; i++) {
        ElfW(Phdr) segment;
        char text[256] = "";
        if (!read_at(file, &segment, sizeof segment, header->e_phoff + i * sizeof segment))
            return PROGRAM_TRACEABLE;
        if (segment.p_type != PT_INTERP ||
            KERNEL(pread64, file, text, sizeof text - 1, segment.p_offset) <= 0)
            continue;
        if (strstr(text, "ld-musl"))
            return PROGRAM_FOREIGN;
        return has_section(file, GO_SECTION) ? PROGRAM_STATIC : PROGRAM_TRACEABLE;
    }
    return PROGRAM_STATIC;
}

static bool is_privileged(const struct stat *status)
{
    return (status->st_mode & S_ISUID && status->st_uid != KERNEL(getuid)) ||
           (status->st_mode & S_ISGID && status->st_gid != KERNEL(getgid));
}

static enum program_kind kind_within(const char *path, int scripts)
{
    union {
        ElfW(Ehdr) header;
        char line[256];
    } start = {.line = ""};
    struct stat status;
    const char *slash = strrchr(path, '/');
    /* The dynamic loader has no interpreter, but heeds LD_PRELOAD. */
    if (!kernel_stat(path, &status) || !S_ISREG(status.st_mode) ||
        (slash && !strncmp(slash, "/ld-", 4)))
        return PROGRAM_TRACEABLE;
    enum program_kind kind = is_privileged(&status) ? PROGRAM_PRIVILEGED : PROGRAM_TRACEABLE;
    int file = kernel_open(path, O_RDONLY);
    if (file < 0)
        return kind;
    if (KERNEL(read, file, start.line, sizeof start.line - 1) > 0 && !kind &&
        !memcmp(start.line, ELFMAG, SELFMAG))
        kind = kind_of_elf(file, &start.header);
    KERNEL(close, file);
    if (memcmp(start.line, "#!", 2) || !scripts)
        return kind;
    char *interpreter = start.line + 2 + strspn(start.line + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return kind_within(interpreter, scripts - 1);
}

enum program_kind program_kind(const char *path)
{
    return kind_within(path, 4);
}

bool program_is_runtime(const char *path)
{
    static const char *const patterns[] = {"*/libc.so*",      "*/libc-2.*",    "*/libpthread*",
                                           "*/libstdc++.so*", "*/libc++*.so*", "*/ld-linux*",
                                           "*/ld-2.*"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (glob_matches(patterns[i], path))
            return true;
    return false;
}

const char *program_notice(enum program_kind kind)
{
    return kind == PROGRAM_STATIC    ? "static programs whose calls and output were not recorded"
           : kind == PROGRAM_FOREIGN ? "programs for another processor or C library not recorded"
                                     : "set-user-ID or set-group-ID programs not recorded";
}

static bool file_has_section(const char *path, const char *name)
{
    int file = kernel_open(path, O_RDONLY);
    if (file < 0)
        return false;
    bool found = has_section(file, name);
    KERNEL(close, file);
    return found;
}

bool program_is_patchable(const char *path)
{
    return file_has_section(path, ENTRIES_SECTION);
}

bool program_is_go(const char *path)
{
    return file_has_section(path, GO_SECTION);
}
