/* The writes that the C library and the loader make for themselves, outside stdio.
 *
 * The library calls its own write, writev and pwrite directly, often from a function that has no
 * symbol. Such a function lies next to the exported ones of its source file, so the calls are
 * looked for around those: to search all the code would slow the start of every process. The
 * loader has one system call for all its messages, and a call takes its place. */
#include "probes/console/write.h"
#include "probes/core/internal.h"
#include "probes/core/redirect.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct neighbour {
    const char *name, *version;
    int before, after;
} neighbours[] = {
    {"psiginfo", "GLIBC_2.10", 0, 2048},
    {"syslog", GLIBC_FIRST, 4096, 2048}, /* LOG_PERROR */
    {"vdprintf", GLIBC_FIRST, 2048, 1024},
    {"backtrace_symbols_fd", GLIBC_FIRST, 0, 2048},
    {"aio_init", "GLIBC_2.34", 4096, 2048},
    {"__libc_fatal", "GLIBC_PRIVATE", 2048, 0}, /* the memory map after a message, up to 2.25 */
};

static system_function *own_write, *own_writev, *own_pwrite;

static long inner_write(long descriptor, long bytes, long size)
{
    return console_write(&(struct system_call){SYS_write, own_write, {descriptor, bytes, size}});
}

static long inner_write_nocancel(long descriptor, long bytes, long size)
{
    last_words_look();
    return syscall(SYS_write, descriptor, bytes, size);
}

static long inner_writev(long descriptor, long parts, long count)
{
    last_words_look();
    return console_write(&(struct system_call){SYS_writev, own_writev, {descriptor, parts, count}});
}

static long inner_pwrite(long descriptor, long bytes, long size, long offset)
{
    struct system_call call = {SYS_pwrite64, own_pwrite, {descriptor, bytes, size, offset}};
    return console_write_if_likely(&call);
}

/* mov $number, %eax; syscall */
#define SYSTEM_CALL_CODE(number) 0xb8, number, 0, 0, 0, 0x0f, 0x05

/* Older libraries do not export it. */
static bool is_write_nocancel(const uint8_t *code, const struct code_range *library)
{
    static const uint8_t landing[] = {0xf3, 0x0f, 0x1e, 0xfa},
                         body[] = {SYSTEM_CALL_CODE(SYS_write)};
    if (code < library->low || code > library->high - sizeof landing - sizeof body)
        return false;
    code += memcmp(code, landing, sizeof landing) ? 0 : sizeof landing;
    return !memcmp(code, body, sizeof body);
}

static const void *replace(const uint8_t *callee, const void *library)
{
    return callee == (void *)own_write          ? (void *)inner_write
           : callee == (void *)own_writev       ? (void *)inner_writev
           : callee == (void *)own_pwrite       ? (void *)inner_pwrite
           : is_write_nocancel(callee, library) ? (void *)inner_write_nocancel
                                                : NULL;
}

static void take_library(struct redirection *redirection)
{
    own_write = (system_function *)dlvsym(RTLD_NEXT, "__write", GLIBC_FIRST);
    own_writev = (system_function *)dlvsym(RTLD_NEXT, "writev", GLIBC_FIRST);
    own_pwrite = (system_function *)dlvsym(RTLD_NEXT, "__pwrite64", GLIBC_FIRST);
    struct code_range library = code_around((void *)own_writev);
    for (size_t i = 0; i < sizeof neighbours / sizeof *neighbours; i++) {
        const struct neighbour *neighbour = &neighbours[i];
        const uint8_t *at = dlvsym(RTLD_NEXT, neighbour->name, neighbour->version);
        if (at && at - library.low >= neighbour->before && library.high - at >= neighbour->after)
            redirection_scan(redirection,
                             (struct code_range){at - neighbour->before, at + neighbour->after},
                             replace, &library);
    }
    dlerror();
}

static __attribute__((used)) long loader_writev(long descriptor, long parts, long count)
{
    int saved = errno;
    long written = syscall(SYS_writev, descriptor, parts, count);
    written = written < 0 ? -errno : written;
    errno = saved;
    return written;
}

/* Keeps the registers that a system call does. */
__attribute__((visibility("hidden"))) void loader_system_call(void);
__asm__(".pushsection .text\n"
        ".type loader_system_call, @function\n"
        "loader_system_call:\n"
        ".cfi_startproc\n"
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "push %rdi; push %rsi; push %rdx; push %r8; push %r9; push %r10\n"
        "sub $512, %rsp; and $-16, %rsp; fxsave (%rsp)\n"
        "call loader_writev\n"
        "fxrstor (%rsp); lea -48(%rbp), %rsp\n"
        "pop %r10; pop %r9; pop %r8; pop %rdx; pop %rsi; pop %rdi; pop %rbp\n"
        ".cfi_def_cfa %rsp, 8\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size loader_system_call, . - loader_system_call\n"
        ".popsection");

static void take_loader(struct redirection *redirection)
{
    /* It has printed already, and would print of the probe's own lookups. */
    const char *debug = environment_value(environ, "LD_DEBUG");
    if (debug && *debug) {
        if (!environment_value(environ, "LD_DEBUG_OUTPUT"))
            probe_notice("programs whose LD_DEBUG output was not captured",
                         program_invocation_short_name);
        return;
    }
    static const uint8_t code[] = {SYSTEM_CALL_CODE(SYS_writev)};
    struct code_range loader = code_around(NEXT_NAMED(void *, "_dl_allocate_tls"));
    const uint8_t *place =
        memmem(loader.low, (size_t)(loader.high - loader.low), code, sizeof code);
    if (place)
        redirection_put(redirection, place, sizeof code, (void *)loader_system_call);
}

PROBE_CONSTRUCTOR static void start(void)
{
    if (!probe.control)
        return;
    struct redirection redirection;
    redirection_begin(&redirection);
    take_library(&redirection);
    inner_writes_are_taken = !redirection.has_failed;
    take_loader(&redirection);
    redirection_end(&redirection);
}
