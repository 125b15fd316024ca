/* The C library calls its own functions directly, where no symbol can be interposed. */
#include "probes/core/redirect.h"

#include "probes/abi/instruction_x86_64.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

struct __attribute__((packed)) call {
    uint8_t code;
    int32_t distance; /* from its end */
};

enum {
    CALL_CODE = 0xe8,
    NOP_CODE = 0x90,
    REACH = 15 << 27,         /* leaves 128 MB for a module's data, beyond its code */
    LOWEST_MAPPING = 1 << 20, /* a null pointer with an offset must still fault */
};

static int find_segment(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct code_range *range = context;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            (uintptr_t)range->low - start < segment->p_memsz) {
            *range = (struct code_range){(void *)start, (void *)(start + segment->p_memsz)};
            return 1;
        }
    }
    return 0;
}

struct code_range code_around(const void *address)
{
    struct code_range range = {address, address};
    dl_iterate_phdr(find_segment, &range);
    return range;
}

static uint8_t *map_within_reach(struct code_range range, size_t size, uintptr_t hint)
{
    uint8_t *space = kernel_map((void *)(hint & -(uintptr_t)RAW_PAGE), size, PROT_READ | PROT_EXEC,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (!space || ((intptr_t)range.high - (intptr_t)space < REACH &&
                   (intptr_t)(space + size) - (intptr_t)range.low < REACH))
        return space;
    probe_unmap(space, size);
    return NULL;
}

/* The heap grows up from the program's end, so the room below comes first. A program that is not
 * position-independent has under 4 MB there. */
uint8_t *code_space_near(struct code_range range, size_t size)
{
    uintptr_t low = (uintptr_t)range.low;
    uint8_t *space = NULL;
    for (uintptr_t gap = RAW_PAGE; !space && gap < REACH && gap + size + LOWEST_MAPPING <= low;
         gap += gap / 2)
        space = map_within_reach(range, size, low - gap - size);
    for (uintptr_t end = REACH; !space && low < REACH && end > REACH / 2 + size; end -= REACH / 64)
        space = map_within_reach(range, size, low + end - size - RAW_PAGE);
    return space;
}

void redirection_begin(struct redirection *redirection)
{
    probe_shelter(&redirection->shelter);
    redirection->memory = kernel_open("/proc/self/mem", O_RDWR);
    redirection->has_failed = redirection->shows_own_memory = false;
}

/* This way a page keeps its protection. An emulator may show other memory in the file. */
static bool write_through_file(struct redirection *redirection, const uint8_t *place,
                               const void *bytes, size_t size)
{
    uint8_t seen[8];
    size_t checked = size < sizeof seen ? size : sizeof seen;
    if (!redirection->shows_own_memory && redirection->memory >= 0)
        redirection->shows_own_memory =
            KERNEL(pread64, redirection->memory, seen, checked, place) == (ssize_t)checked &&
            !memcmp(seen, place, checked);
    return redirection->shows_own_memory &&
           KERNEL(pwrite64, redirection->memory, bytes, size, place) == (ssize_t)size;
}

/* A process that has changed its user may not open that file. */
static bool write_in_place(const uint8_t *place, const void *bytes, size_t size)
{
    size_t into = (uintptr_t)place % RAW_PAGE;
    if (KERNEL(mprotect, place - into, into + size, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    /* Not memcpy, which may be the code that is changing. */
    for (size_t i = 0; i < size; i++)
        ((volatile uint8_t *)place)[i] = ((const uint8_t *)bytes)[i];
    KERNEL(mprotect, place - into, into + size, PROT_READ | PROT_EXEC);
    return true;
}

bool redirection_write(struct redirection *redirection, const uint8_t *place, const void *bytes,
                       size_t size)
{
    bool is_written =
        write_through_file(redirection, place, bytes, size) || write_in_place(place, bytes, size);
    redirection->has_failed |= !is_written;
    return is_written;
}

void redirection_put(struct redirection *redirection, const uint8_t *place, size_t size,
                     const void *target)
{
    uint8_t changed[8];
    memset(changed, NOP_CODE, sizeof changed);
    if (instruction_call(changed, (uintptr_t)place, (uintptr_t)target))
        redirection_write(redirection, place, changed, size);
    else
        redirection->has_failed = true;
}

size_t redirection_scan(struct redirection *redirection, struct code_range range,
                        const void *(*replace)(const uint8_t *callee, const void *context),
                        const void *context)
{
    size_t found = 0;
    for (const uint8_t *at = range.low; at + sizeof(struct call) <= range.high; at++) {
        const struct call *call = (const void *)at;
        const void *target =
            call->code == CALL_CODE
                ? replace((const uint8_t *)((intptr_t)(call + 1) + call->distance), context)
                : NULL;
        if (target) {
            redirection_put(redirection, at, sizeof *call, target);
            found++;
        }
    }
    return found;
}

bool redirection_end(struct redirection *redirection)
{
    if (redirection->memory >= 0)
        KERNEL(close, redirection->memory);
    probe_unshelter(&redirection->shelter);
    return !redirection->has_failed;
}

static const void *replace_one(const uint8_t *callee, const void *context)
{
    const void *const *pair = context;
    return callee == pair[0] ? pair[1] : NULL;
}

bool probe_redirect(const void *function, const void *callee, const void *replacement)
{
    Dl_info module;
    const ElfW(Sym) *symbol = NULL;
    if (!dladdr1(function, &module, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
        return false;
    struct redirection redirection;
    redirection_begin(&redirection);
    struct code_range body = {function, (const uint8_t *)function + symbol->st_size};
    size_t found =
        redirection_scan(&redirection, body, replace_one, (const void *[]){callee, replacement});
    return redirection_end(&redirection) && found;
}

bool probe_map_jump(uintptr_t address, const void *target)
{
    static const uint8_t through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    const size_t size = (size_t)2 * RAW_PAGE;
    void *wanted = (void *)(address & -(uintptr_t)RAW_PAGE);
    void *pages = kernel_map(wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (pages == wanted) {
        memcpy(mempcpy((void *)address, through_next_word, sizeof through_next_word), &target,
               sizeof target);
        if (!KERNEL(mprotect, pages, size, PROT_READ | PROT_EXEC))
            return true;
    }
    probe_unmap(pages, size);
    return false;
}
