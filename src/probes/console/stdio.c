/* The stdio functions that add to a buffer. Each claims its bytes under the stream's lock, so that
 * they go to the right thread. */
#undef _FORTIFY_SOURCE
#define __NO_INLINE__ 1 /* or the headers would define putchar and vprintf */

#include "probes/console/stdio.h"

#include <pthread.h>
#include <wchar.h>

#undef putc
#undef fwrite_unlocked

static void release(void *file)
{
    stdio_claim(file);
    NEXT(funlockfile)(file);
}

/* The lock is let go even if the thread is cancelled in the call. A lone thread needs none. */
#define LOCKED(type, file, call)         \
    if (!stdio_is_watched(file))         \
        return call;                     \
    type result;                         \
    if (probe_is_alone()) {              \
        result = call;                   \
        stdio_claim(file);               \
        return result;                   \
    }                                    \
    flockfile(file);                     \
    pthread_cleanup_push(release, file); \
    result = call;                       \
    pthread_cleanup_pop(1);              \
    return result

#define UNLOCKED(type, file, call)            \
    bool is_watched = stdio_is_watched(file); \
    type result = call;                       \
    if (is_watched)                           \
        stdio_claim(file);                    \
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
int __wprintf_chk(int flag, const wchar_t *format, ...);
int __fwprintf_chk(FILE *file, int flag, const wchar_t *format, ...);
int __vwprintf_chk(int flag, const wchar_t *format, va_list rest);
int __vfwprintf_chk(FILE *file, int flag, const wchar_t *format, va_list rest);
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
    if (stdio_is_watched(file))
        stdio_claim(file);
    NEXT(funlockfile)(file);
}

int vfwprintf(FILE *file, const wchar_t *format, va_list rest)
{
    LOCKED(int, file, NEXT(vfwprintf)(file, format, rest));
}

int __vfwprintf_chk(FILE *file, int flag, const wchar_t *format, va_list rest)
{
    LOCKED(int, file, NEXT(__vfwprintf_chk)(file, flag, format, rest));
}

int vwprintf(const wchar_t *format, va_list rest)
{
    return vfwprintf(stdout, format, rest);
}

int __vwprintf_chk(int flag, const wchar_t *format, va_list rest)
{
    return __vfwprintf_chk(stdout, flag, format, rest);
}

int wprintf(const wchar_t *format, ...)
{
    WITH_REST(format, vfwprintf(stdout, format, rest));
}

int __wprintf_chk(int flag, const wchar_t *format, ...)
{
    WITH_REST(format, __vfwprintf_chk(stdout, flag, format, rest));
}

int fwprintf(FILE *file, const wchar_t *format, ...)
{
    WITH_REST(format, vfwprintf(file, format, rest));
}

int __fwprintf_chk(FILE *file, int flag, const wchar_t *format, ...)
{
    WITH_REST(format, __vfwprintf_chk(file, flag, format, rest));
}

int fputws(const wchar_t *text, FILE *file)
{
    LOCKED(int, file, NEXT(fputws)(text, file));
}

int fputws_unlocked(const wchar_t *text, FILE *file)
{
    UNLOCKED(int, file, NEXT(fputws_unlocked)(text, file));
}

wint_t fputwc(wchar_t c, FILE *file)
{
    LOCKED(wint_t, file, NEXT(fputwc)(c, file));
}

/* Unlike fputwc, this leaves the stream's orientation alone. */
wint_t putwc(wchar_t c, FILE *file)
{
    LOCKED(wint_t, file, NEXT(putwc)(c, file));
}

wint_t putwchar(wchar_t c)
{
    return putwc(c, stdout);
}

#pragma GCC visibility pop
/* NOLINTEND(readability-redundant-declaration) */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
