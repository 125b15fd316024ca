/* The C library calls its own functions directly, where no symbol can be interposed. */
#include "probes/core/redirect.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

struct __attribute__((packed)) call {
    uint8_t code;
    int32_t distance; /* from its end */
};

enum {
    CALL_CODE = 0xe8,
    NOP_CODE = 0x90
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

/* Through this file a page keeps its protection. */
void redirection_begin(struct redirection *redirection)
{
    probe_shelter(&redirection->shelter);
    redirection->memory = kernel_open("/proc/self/mem", O_RDWR);
    redirection->has_failed = redirection->memory < 0;
}

void redirection_put(struct redirection *redirection, const uint8_t *place, size_t size,
                     const void *target)
{
    intptr_t distance = (intptr_t)target - (intptr_t)(place + sizeof(struct call));
    uint8_t seen[8], changed[8];
    memset(changed, NOP_CODE, sizeof changed);
    memcpy(changed, &(struct call){CALL_CODE, (int32_t)distance}, sizeof(struct call));
    off64_t offset = (off64_t)(uintptr_t)place;
    /* An emulator may show other memory in the file. */
    if (distance != (int32_t)distance ||
        KERNEL(pread64, redirection->memory, seen, size, offset) != (ssize_t)size ||
        memcmp(seen, place, size) != 0 ||
        KERNEL(pwrite64, redirection->memory, changed, size, offset) != (ssize_t)size)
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
