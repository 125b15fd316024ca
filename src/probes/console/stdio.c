/* The stdio functions that add to a buffer. Each claims its bytes under the stream's lock, so that
 * they go to the right thread. */
#undef _FORTIFY_SOURCE
#define __NO_INLINE__ 1 /* or the headers would define putchar and vprintf */

#include "probes/console/stdio.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#undef putc
#undef fwrite_unlocked

static void claim(FILE *file)
{
    struct watch *watch = watch_of(file);
    struct probe_thread *thread = watch && *watch->end != watch->seen ? probe_begin() : NULL;
    if (!thread)
        return;
    if (!thread->is_interruption)
        watch_claim(thread, watch, file->_fileno);
    probe_end(thread);
}

static void release(void *file)
{
    claim(file);
    NEXT(funlockfile)(file);
}

/* The lock is let go even if the thread is cancelled in the call. */
#define LOCKED(type, file, call)         \
    if (!watch_of(file))                 \
        return call;                     \
    type result;                         \
    flockfile(file);                     \
    pthread_cleanup_push(release, file); \
    result = call;                       \
    pthread_cleanup_pop(1);              \
    return result

#define UNLOCKED(type, file, call) \
    type result = call;            \
    claim(file);                   \
    return result

#define WITH_REST(last, call) \
    va_list rest;             \
    va_start(rest, last);     \
    int result = call;        \
    va_end(rest);             \
    return result

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
/* NOLINTBEGIN(readability-redundant-declaration) */
#pragma GCC visibility push(default)
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wclobbered" /* nothing is read after a cancellation but `file` */
#endif

int __printf_chk(int flag, const char *format, ...);
int __fprintf_chk(FILE *file, int flag, const char *format, ...);
int __vprintf_chk(int flag, const char *format, va_list rest);
int __vfprintf_chk(FILE *file, int flag, const char *format, va_list rest);
int __dprintf_chk(int descriptor, int flag, const char *format, ...);
int __vdprintf_chk(int descriptor, int flag, const char *format, va_list rest);
int _IO_putc(int c, FILE *file);

int vfprintf(FILE *file, const char *format, va_list rest)
{
    LOCKED(int, file, NEXT(vfprintf)(file, format, rest));
}

int __vfprintf_chk(FILE *file, int flag, const char *format, va_list rest)
{
    LOCKED(int, file, NEXT(__vfprintf_chk)(file, flag, format, rest));
}

int vprintf(const char *format, va_list rest)
{
    return vfprintf(stdout, format, rest);
}

int __vprintf_chk(int flag, const char *format, va_list rest)
{
    return __vfprintf_chk(stdout, flag, format, rest);
}

int printf(const char *format, ...)
{
    WITH_REST(format, vfprintf(stdout, format, rest));
}

int __printf_chk(int flag, const char *format, ...)
{
    WITH_REST(format, __vfprintf_chk(stdout, flag, format, rest));
}

int fprintf(FILE *file, const char *format, ...)
{
    WITH_REST(format, vfprintf(file, format, rest));
}

int __fprintf_chk(FILE *file, int flag, const char *format, ...)
{
    WITH_REST(format, __vfprintf_chk(file, flag, format, rest));
}

int puts(const char *text)
{
    FILE *file = stdout;
    LOCKED(int, file, NEXT(puts)(text));
}

int fputs(const char *text, FILE *file)
{
    LOCKED(int, file, NEXT(fputs)(text, file));
}

size_t fwrite(const void *items, size_t size, size_t count, FILE *file)
{
    LOCKED(size_t, file, NEXT(fwrite)(items, size, count, file));
}

int fputc(int c, FILE *file)
{
    LOCKED(int, file, NEXT(fputc)(c, file));
}

int putc(int c, FILE *file)
{
    return fputc(c, file);
}

int _IO_putc(int c, FILE *file)
{
    return fputc(c, file);
}

int putchar(int c)
{
    return fputc(c, stdout);
}

int fputs_unlocked(const char *text, FILE *file)
{
    UNLOCKED(int, file, NEXT(fputs_unlocked)(text, file));
}

size_t fwrite_unlocked(const void *items, size_t size, size_t count, FILE *file)
{
    UNLOCKED(size_t, file, NEXT(fwrite_unlocked)(items, size, count, file));
}

void funlockfile(FILE *file)
{
    release(file);
}

/* From glibc 2.37 these write by a route of their own. */

static int print_to_console(int descriptor, const char *format, va_list rest)
{
    char *text;
    int size = vasprintf(&text, format, rest);
    if (size < 0)
        return size;
    ssize_t done = 0, written = 0;
    while (done < size && (written = write(descriptor, text + done, (size_t)(size - done))) > 0)
        done += written;
    int saved = errno;
    free(text);
    errno = saved;
    return written < 0 ? -1 : size;
}

int vdprintf(int descriptor, const char *format, va_list rest)
{
    return (console_stream(descriptor) ? print_to_console : NEXT(vdprintf))(descriptor, format,
                                                                            rest);
}

int __vdprintf_chk(int descriptor, int flag, const char *format, va_list rest)
{
    return console_stream(descriptor) ? print_to_console(descriptor, format, rest)
                                      : NEXT(__vdprintf_chk)(descriptor, flag, format, rest);
}

int dprintf(int descriptor, const char *format, ...)
{
    WITH_REST(format, vdprintf(descriptor, format, rest));
}

int __dprintf_chk(int descriptor, int flag, const char *format, ...)
{
    WITH_REST(format, __vdprintf_chk(descriptor, flag, format, rest));
}

#pragma GCC visibility pop
/* NOLINTEND(readability-redundant-declaration) */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
