/* A static program cannot hide the probe's variables, and would hand them on long after the
 * recording. So it gets none, and they are added to each program that it starts: between the exec
 * and the loader's first instruction, the arrays on the new stack are built again below it. */
#include "native/watched.h"

#include "base/memory.h"
#include "probes/abi/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PRELOAD_MOST = 128 << 10, /* the kernel's limit */
    STACK_ALIGNMENT = 16
};

/* The count of arguments; then arguments, environment and auxiliary vector, each up to a zero. */
struct start_block {
    ARRAY(uint64_t) words;
    size_t environment, environment_end;
};

static bool read_block(pid_t tid, uint64_t address, struct start_block *block)
{
    for (size_t at = 1, lists = 0; lists < 3; at++) {
        ARRAY_RESERVE(block->words, at + RAW_PAGE);
        uint64_t *words = block->words.items;
        size_t *count = &block->words.count;
        if (at + 1 >= *count)
            *count +=
                watched_read(tid, address + *count * sizeof *words, words + *count, RAW_PAGE) /
                sizeof *words;
        if (at + 1 >= *count)
            return false;
        bool ends = !words[at];
        at += lists == 2;
        if (ends && !lists)
            block->environment = at + 1;
        else if (ends && lists == 1)
            block->environment_end = at;
        else if (ends)
            *count = at + 1;
        lists += ends;
    }
    return true;
}

/* The index of the variable, or 0. */
static size_t find_variable(pid_t tid, const struct start_block *block, struct text start)
{
    char text[64];
    size_t found = 0;
    for (size_t i = block->environment; i < block->environment_end; i++)
        if (text_starts(
                (struct text){text, watched_read(tid, block->words.items[i], text, start.size)},
                start))
            found = i;
    return found;
}

/* AddressSanitizer would refuse to start, since it reads its options where they cannot be added to.
 */
static bool needs_sanitizer(const char *program)
{
    int file = open(program, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    bool needs = false;
    GElf_Shdr header;
    GElf_Dyn entry;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        bool is_dynamic = gelf_getshdr(section, &header) && header.sh_type == SHT_DYNAMIC;
        for (int i = 0; is_dynamic && gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
            const char *name =
                entry.d_tag == DT_NEEDED ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
            needs |= name && strstr(name, "asan");
        }
    }
    elf_end(elf);
    close(file);
    return needs;
}

static bool is_same_for(pid_t tid, const char *own, const char *below)
{
    char *theirs = xformat("/proc/%d/%s", tid, below);
    struct stat first, second;
    bool is_same = stat(own, &first) || (!stat(theirs, &second) && first.st_dev == second.st_dev &&
                                         first.st_ino == second.st_ino);
    free(theirs);
    return is_same;
}

/* The loader complains of a library that it cannot open, and a new sandbox is not known. */
static bool reaches_keeper(const struct raw_control *control, pid_t tid)
{
    static const struct {
        const char *label;
        int base;
    } fields[] = {
        {"Uid:", 10}, {"Gid:", 10}, {"CapPrm:", 16}, {"Seccomp:", 10}, {"Seccomp_filters:", 10}};
    char *seen = xformat("root%s", control->probe_path);
    bool reaches = is_same_for(tid, control->probe_path, seen) &&
                   is_same_for(tid, "/proc/self/ns/user", "ns/user");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        reaches &= watched_field(tid, "status", fields[i].label, fields[i].base) ==
                   watched_field(getpid(), "status", fields[i].label, fields[i].base);
    free(seen);
    return reaches;
}

static void set_variable(struct start_block *block, size_t index, uint64_t address)
{
    if (!index) {
        index = block->environment_end++;
        *ARRAY_ADD(block->words) = 0;
        memmove(&block->words.items[index + 1], &block->words.items[index],
                (block->words.count - 1 - index) * sizeof *block->words.items);
    }
    block->words.items[index] = address;
}

static bool rebuild(const struct raw_control *control, pid_t tid, struct place top,
                    struct start_block *block)
{
    const struct text name = TEXT(RAW_PRELOAD_VARIABLE "=");
    size_t preload = find_variable(tid, block, name);
    char *own = xcalloc(PRELOAD_MOST + 1, 1);
    if (preload)
        watched_read(tid, block->words.items[preload] + name.size, own, PRELOAD_MOST);
    struct buffer strings = {0};
    buffer_printf(&strings, "%s%s%s%s%c", name.data, control->probe_path, preload ? ":" : "", own,
                  0);
    size_t second = strings.size;
    buffer_printf(&strings, RAW_VARIABLE "=%s:0" RAW_AWAITED "%c", control->pool_path, 0);
    uint64_t text = top.stack - strings.size;
    set_variable(block, preload, text);
    set_variable(block, 0, text + second);
    size_t size = block->words.count * sizeof *block->words.items;
    uint64_t start = (text - size) & -(uint64_t)STACK_ALIGNMENT;
    bool is_done =
        !strstr(own, "asan") &&
        process_vm_writev(
            tid, (struct iovec[]){{strings.data, strings.size}, {block->words.items, size}}, 2,
            (struct iovec[]){{(void *)(uintptr_t)text, strings.size},
                             {(void *)(uintptr_t)start, size}},
            2, 0) == (ssize_t)(strings.size + size);
    if (is_done)
        place_set(tid, (struct place){top.instruction, start});
    buffer_free(&strings);
    free(own);
    return is_done;
}

void watched_give_probe(struct pool *pool, pid_t tid, const char *program)
{
    struct raw_control *control = pool->control;
    struct start_block block = {0};
    struct place top;
    bool is_read = place_get(tid, &top) && read_block(tid, top.stack, &block);
    /* A recorder that is itself being recorded has children of its own. */
    if (!(control->state & RAW_STOPPED) &&
        !(is_read && find_variable(tid, &block, TEXT(RAW_VARIABLE "=")))) {
        if (is_read && reaches_keeper(control, tid) && !needs_sanitizer(program) &&
            rebuild(control, tid, top, &block))
            control->starting++;
        else
            recorder_notice(pool, PROGRAM_NOTICE_NO_PROBE, program);
    }
    free(block.words.items);
}
