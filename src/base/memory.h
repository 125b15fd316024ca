/* Allocation that cannot fail: without memory the program says so and exits. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

_Noreturn void out_of_memory(void);

__attribute__((returns_nonnull)) void *xmalloc(size_t size);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xrealloc(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *string);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *xformat(const char *format, ...);

/* A growable array. All zero is an empty one; free `items` when done. */
#define ARRAY(type)                                           \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count, capacity;                               \
    }

/* Makes room for `wanted` items in all. Room that is new is zeroed. */
#define ARRAY_RESERVE(array, wanted)                                                     \
    ((size_t)(wanted) > (array).capacity                                                 \
         ? (void)((array).items = array_grow((array).items, &(array).capacity, (wanted), \
                                             sizeof *(array).items))                     \
         : (void)0)

/* Adds an item and gives a pointer to it, for the caller to fill. */
#define ARRAY_ADD(array) (ARRAY_RESERVE(array, (array).count + 1), &(array).items[(array).count++])
#define ARRAY_LAST(array) (&(array).items[(array).count - 1])

__attribute__((returns_nonnull)) void *array_grow(void *items, size_t *capacity, size_t wanted,
                                                  size_t size);

/* qsort that also takes an empty array with no memory. */
void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
