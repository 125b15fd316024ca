/* Finds the very file that a process has mapped. Its path may be of another mount namespace, or
 * lead by now to a newer file or to none. */
#include "attach/image.h"
#include "base/files.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    COMPARED_SIZE = 1024,
    COPY_MOST = 256 << 20
};

/* Overlay file systems show one inode in the mappings, and may show another for the path. The start
 * of an ELF file has the sizes of its segments, and its build ID. */
static bool begins_alike(const struct target *target, int file, const struct mapping *first)
{
    char mapped[COMPARED_SIZE], stored[COMPARED_SIZE];
    return target_read(target, first->start, mapped, sizeof mapped) == sizeof mapped &&
           read_at(file, stored, sizeof stored, (int64_t)first->offset) &&
           !memcmp(mapped, stored, sizeof mapped);
}

static int open_if_same(const struct target *target, const struct mapping *first, char *path)
{
    struct stat status;
    int file = !stat(path, &status) && S_ISREG(status.st_mode)
                   ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                   : -1;
    free(path);
    if (file < 0 || status.st_ino == first->inode ||
        (!text_ends(first->path, TEXT(" (deleted)")) && begins_alike(target, file, first)))
        return file;
    close(file);
    return -1;
}

static bool is_of(const struct mapping *mapping, const struct target_module *module)
{
    return module->inode ? mapping->inode == module->inode && mapping->device == module->device
                         : mapping->start == module->start;
}

/* The loader has added the module's base to the addresses there. */
static void restore_dynamic(struct buffer *copy, const Elf64_Phdr *segment, uint64_t base)
{
    Elf64_Dyn entry;
    for (uint64_t at = segment->p_offset;
         at < copy->size - sizeof entry && at - segment->p_offset < segment->p_filesz;
         at += sizeof entry) {
        memcpy(&entry, copy->data + at, sizeof entry);
        entry.d_un.d_ptr -= entry.d_un.d_ptr >= base ? base : 0;
        memcpy(copy->data + at, &entry, sizeof entry);
    }
}

/* Sections are not mapped, but segments have the tables for unwinding and the exported names. */
static bool make_whole(struct buffer *copy, uint64_t base)
{
    Elf64_Ehdr *header = (void *)copy->data;
    if (copy->size < COMPARED_SIZE || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    Elf64_Phdr segment;
    for (uint64_t i = 0, at = header->e_phoff;
         header->e_type == ET_DYN && i < header->e_phnum && at < copy->size - sizeof segment;
         i++, at += sizeof segment) {
        memcpy(&segment, copy->data + at, sizeof segment);
        if (segment.p_type == PT_DYNAMIC)
            restore_dynamic(copy, &segment, base);
    }
    return true;
}

static int copy_from_memory(const struct target *target, const struct target_module *module,
                            const char *maps, const struct mapping *first)
{
    struct buffer copy = {0};
    char magic[SELFMAG] = "";
    target_read(target, first->start, magic, sizeof magic);
    for (struct mapping part; !memcmp(magic, ELFMAG, SELFMAG) && mapping_take(&maps, &part);) {
        uint64_t size = part.end - part.start;
        if (!is_of(&part, module) || part.offset > COPY_MOST || size > COPY_MOST - part.offset)
            continue;
        if (copy.size < part.offset + size)
            buffer_repeat(&copy, '\0', part.offset + size - copy.size);
        target_read(target, part.start, copy.data + part.offset, size);
    }
    int file = make_whole(&copy, first->start) ? memfd_create("tracetui-module", MFD_CLOEXEC) : -1;
    if (file >= 0 && !write_at(file, copy.data, copy.size, 0)) {
        close(file);
        file = -1;
    }
    buffer_free(&copy);
    return file;
}

int image_file_open(const struct target *target, const struct target_module *module)
{
    pid_t tid = target->live_tid;
    struct buffer maps = {0};
    struct mapping first = {.inode = module->inode, .path = TEXT(" (deleted)")};
    int file = open_if_same(target, &first, xformat("/proc/%d/root%s", tid, module->path));
    if (file >= 0)
        return file;
    proc_read(&maps, tid, "maps");
    for (const char *text = maps.data; mapping_take(&text, &first) && !is_of(&first, module);)
        continue;
    if (is_of(&first, module) &&
        (file = open_if_same(target, &first, xformat("/proc/%d/root%s", tid, module->path))) < 0 &&
        (file = open_if_same(target, &first, xstrdup(module->path))) < 0 &&
        (file = open_if_same(target, &first, xformat("/proc/%d/exe", tid))) < 0 &&
        (file = open_if_same(target, &first,
                             xformat("/proc/%d/map_files/%llx-%llx", tid,
                                     (unsigned long long)first.start,
                                     (unsigned long long)first.end))) < 0)
        file = copy_from_memory(target, module, maps.data, &first);
    buffer_free(&maps);
    return file;
}
