/* Patches the system calls of the C library and the loader.
 *
 * The `syscall` itself stays where it is, so a sandbox, a debugger, a restart and a cancellation
 * all find it there. The instructions after it become a jump to a stub, which calls the hook, runs
 * them, and jumps back. The kernel has left the arguments in their registers and the site's address
 * in rcx, and r11 is free. The first process to meet a library finds its sites, for all the rest.
 */
#include "probes/system/sites.h"

#include "probes/abi/instruction_x86_64.h"
#include "probes/system/internal.h"
#include "probes/unwind/modules.h"

#include <errno.h>
#include <link.h>
#include <sys/auxv.h>

#define STUBS_SIZE 8192

enum {
    KEY_SIZE = 1024, /* the start of a library has its build id, and the sizes of its parts */
    LIBRARIES_MOST = 3,
};

/* lea .data(%rip), %r11; jmp sites_returned; then these; then the moved instructions. */
struct stub_data {
    int32_t number, site; /* the second is a distance from here */
};

/* As the assembly has them. */
struct saved {
    kernel_request request;
    long result;
    const uint8_t *data, *frame_pointer, *flags, *site;
};

extern const uint8_t sites_stubs[] __attribute__((visibility("hidden")));
__attribute__((visibility("hidden"))) void sites_returned(void);

/* A branch may lead to the same instructions with no system call. */
static __attribute__((used)) void take_return(struct saved *saved)
{
    struct stub_data data;
    memcpy(&data, saved->data, sizeof data);
    saved->request[0] = data.number;
    if ((intptr_t)saved->site - (intptr_t)saved->data == data.site)
        system_saw_call(saved->request, saved->result);
}

#define STRING(text) #text
#define VALUE(macro) STRING(macro)

/* To an unwinder, both look as if the site had called them. */
/* clang-format off */
__asm__(".pushsection .text\n"
        ".macro push_noted, name\n"
        "    push \\name\n"
        "    .cfi_adjust_cfa_offset 8\n"
        ".endm\n"
        ".type sites_returned, @function\n"
        "sites_returned:\n"
        "    .cfi_startproc simple\n"
        "    .cfi_def_cfa %rsp, 0\n"
        "    .cfi_register %rip, %rcx\n"
        "    .cfi_remember_state\n"
        "    lea -128(%rsp), %rsp\n" /* past the red zone */
        "    .cfi_adjust_cfa_offset 128\n"
        "    push_noted %rcx\n"
        "    .cfi_offset %rip, -136\n"
        "    pushfq\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    push_noted %rbp\n"
        "    .cfi_offset %rbp, -152\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    .irp name, r11, rax, r9, r8, r10, rdx, rsi, rdi, rax\n"
        "        push %\\name\n"
        "    .endr\n"
        "    mov %rsp, %rdi\n"
        "    sub $256, %rsp\n"
        "    and $-16, %rsp\n"
        "    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "        movaps %xmm\\number, 16 * \\number(%rsp)\n"
        "    .endr\n"
        "    call take_return\n"
        "    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "        movaps 16 * \\number(%rsp), %xmm\\number\n"
        "    .endr\n"
        "    lea -64(%rbp), %rsp\n"
        "    .irp name, rdi, rsi, rdx, r10, r8, r9, rax, r11, rbp\n"
        "        pop %\\name\n"
        "    .endr\n"
        "    .cfi_def_cfa %rsp, 144\n"
        "    .cfi_same_value %rbp\n"
        "    popfq\n"
        "    .cfi_adjust_cfa_offset -8\n"
        "    pop %rcx\n"
        "    .cfi_restore_state\n"
        "    .cfi_def_cfa %rsp, 128\n"
        "    lea 128(%rsp), %rsp\n"
        "    .cfi_def_cfa_offset 0\n"
        "    lea 8(%r11), %r11\n"
        "    notrack jmp *%r11\n"
        ".size sites_returned, . - sites_returned\n"
        ".p2align 12\n"
        "sites_stubs:\n"
        "    .fill " VALUE(STUBS_SIZE) ", 1, 0xcc\n"
        "    .cfi_endproc\n"
        ".popsection");
/* clang-format on */

typedef long shared_function(long a, long b, long c, long d, long e, long f, long number);
static shared_function *shared;

static long call_shared(long a, long b, long c, long d, long e, long f, long number)
{
    long result = shared(a, b, c, d, e, f, number);
    system_saw_call((kernel_request){number, a, b, c, d, e, f}, result < 0 ? -errno : result);
    return result;
}

struct library {
    struct code_range code;
    uint64_t key;
    bool is_libc;
    struct raw_sites sites;
    uint8_t patches[RAW_SITES_MOST][JUMP_SIZE];
};

struct site_patches {
    struct library libraries[LIBRARIES_MOST];
    size_t count, stubs_size;
    uint8_t stubs[STUBS_SIZE], page[RAW_PAGE + JUMP_SIZE];
};

static uint64_t key_of(const uint64_t *words)
{
    uint64_t key = 0;
    for (size_t i = 0; i < KEY_SIZE / sizeof *words; i++)
        key = ((key << 5 | key >> 59) ^ words[i]) * 0x9e3779b97f4a7c15U;
    return key | 1;
}

/* Up to version 2.33, the thread library has its own open, connect and wait. */
static int find_library(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct site_patches *patching = context;
    const char *slash = strrchr(module->dlpi_name, '/');
    struct text name = text_of(slash ? slash + 1 : "");
    bool is_libc = text_starts(name, TEXT("libc.so."));
    if (!is_libc && !text_starts(name, TEXT("libpthread.so.")) &&
        !text_starts(name, TEXT("ld-linux")) &&
        (!module->dlpi_addr || module->dlpi_addr != getauxval(AT_BASE)))
        return 0;
    struct library *library = &patching->libraries[patching->count++];
    library->code = code_around((const void *)module_first_code(module));
    library->key = key_of((const uint64_t *)((uintptr_t)module->dlpi_phdr & -(uintptr_t)RAW_PAGE));
    library->is_libc = is_libc;
    return patching->count == LIBRARIES_MOST;
}

static void plan(struct library *library)
{
    struct raw_site_plans *plans = &probe.control->site_plans;
    if (library->is_libc)
        shared = (shared_function *)sites_shared_function(exports_find("wait4", "GLIBC_2.2.5"));
    for (uint32_t i = 0; i < RAW_SITE_PLANS; i++) {
        if (plans->keys[i] == library->key) {
            library->sites = plans->sites[i];
            return;
        }
    }
    sites_find(library->code, library->is_libc ? (const uint8_t *)shared : NULL, &library->sites);
    uint32_t slot = library->sites.count ? plans->count++ : RAW_SITE_PLANS;
    if (slot < RAW_SITE_PLANS) {
        plans->sites[slot] = library->sites;
        plans->keys[slot] = library->key;
    }
}

/* Gives the stub's end, or NULL. */
static uint8_t *write_stub(uint8_t *stub, uintptr_t address, const uint8_t *place,
                           struct raw_site site)
{
    static const uint8_t load[] = {0x4c, 0x8d, 0x1d, JUMP_SIZE, 0, 0, 0};
    uintptr_t shift = address - (uintptr_t)stub;
    uint8_t *at = mempcpy(stub, load, sizeof load);
    instruction_jump(at, (uintptr_t)at + shift, (uintptr_t)sites_returned);
    at += JUMP_SIZE;
    struct stub_data data = {site.number, (int32_t)((uintptr_t)place - ((uintptr_t)at + shift))};
    at = mempcpy(at, &data, sizeof data);
    struct instruction next;
    const uint8_t *from = place;
    for (size_t size; from < place + JUMP_SIZE; from += next.size, at += size)
        if (!instruction_decode(from, INSTRUCTION_MOST, &next) ||
            !(size = instruction_move(&next, from, (uintptr_t)from, at, (uintptr_t)at + shift)))
            return NULL;
    return from == place + site.room && instruction_jump(at, (uintptr_t)at + shift, (uintptr_t)from)
               ? at + JUMP_SIZE
               : NULL;
}

/* The plan is from memory that any process could write, and another tool may have been here. */
static bool prepare(struct site_patches *patching, struct code_range code, struct raw_site site,
                    uint8_t patch[JUMP_SIZE])
{
    if (site.offset < 2 || site.offset > (size_t)(code.high - code.low) - 2 * INSTRUCTION_MOST)
        return false;
    const uint8_t *place = code.low + site.offset;
    if (site.is_call)
        return instruction_call(patch, (uintptr_t)place, (uintptr_t)shared) &&
               !memcmp(patch, place, JUMP_SIZE) &&
               instruction_call(patch, (uintptr_t)place, (uintptr_t)call_shared);
    uintptr_t address = (uintptr_t)sites_stubs + patching->stubs_size;
    if (place[-2] != 0x0f || place[-1] != 0x05 || *place == 0xe9 ||
        STUBS_SIZE - patching->stubs_size < (JUMP_SIZE + 1) * INSTRUCTION_MOVED_MOST ||
        !instruction_jump(patch, (uintptr_t)place, address))
        return false;
    uint8_t *end = write_stub(patching->stubs + patching->stubs_size, address, place, site);
    patching->stubs_size = end ? (size_t)(end - patching->stubs) : patching->stubs_size;
    return end;
}

static void prepare_all(struct site_patches *patching, struct library *library)
{
    struct raw_sites *sites = &library->sites;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < sites->count && i < RAW_SITES_MOST; i++)
        if ((!kept || sites->list[i].offset >= sites->list[kept - 1].offset + JUMP_SIZE) &&
            prepare(patching, library->code, sites->list[i], library->patches[kept]))
            sites->list[kept++] = sites->list[i];
    sites->count = kept;
}

/* The sites of one page take one write. */
static void apply(struct site_patches *patching, const struct library *library,
                  struct redirection *redirection)
{
    const struct raw_site *sites = library->sites.list;
    for (uint32_t first = 0, end; first < library->sites.count; first = end) {
        const uint8_t *start = library->code.low + sites[first].offset;
        size_t left = RAW_PAGE - (uintptr_t)start % RAW_PAGE;
        for (end = first;
             end < library->sites.count && sites[end].offset - sites[first].offset < left;)
            end++;
        size_t size = sites[end - 1].offset - sites[first].offset + JUMP_SIZE;
        memcpy(patching->page, start, size);
        for (uint32_t i = first; i < end; i++)
            memcpy(patching->page + (sites[i].offset - sites[first].offset), library->patches[i],
                   JUMP_SIZE);
        redirection_write(redirection, start, patching->page, size);
    }
}

static void patch_all(void *context)
{
    struct site_patches patching;
    struct redirection redirection;
    struct probe_shelter shelter;
    bool has_libc = false;
    (void)context;
    patching.count = patching.stubs_size = 0;
    dl_iterate_phdr(find_library, &patching);
    probe_lock(&shelter);
    for (struct library *library = patching.libraries;
         library < patching.libraries + patching.count; library++) {
        plan(library);
        prepare_all(&patching, library);
        has_libc |= library->is_libc && library->sites.count;
    }
    probe_unlock(&shelter);
    redirection_begin(&redirection);
    if (redirection_write(&redirection, sites_stubs, patching.stubs, patching.stubs_size))
        for (size_t i = 0; i < patching.count; i++)
            apply(&patching, &patching.libraries[i], &redirection);
    if (!redirection_end(&redirection) || !has_libc)
        probe_notice(SYSTEM_UNPATCHED_NOTICE, program_invocation_short_name);
}

/* After the probe's other parts, which open files of their own as they start. */
__attribute__((constructor(300))) static void start(void)
{
    if (system_is_recorded())
        probe_aside(patch_all, NULL);
}
