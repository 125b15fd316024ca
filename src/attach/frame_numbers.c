#include "attach/frame_numbers.h"

#include "attach/image.h"
#include "native/symbols.h"
#include "probes/abi/program.h"
#include "probes/abi/signals.h"

#include <stdio.h>
#include <unistd.h>

enum {
    LIST_MOST = RAW_SAMPLE_DEPTH - 4, /* which leaves room for the marks */
    WAITS_MOST = 20000                /* each peer of a server makes another */
};

void numbering_free(struct numbering *numbering)
{
    intern_free(&numbering->keys);
    free(numbering->numbers.items);
}

/* 0 until it is noted. */
static uint32_t *number_at(struct numbering *numbering, uint64_t first, uint64_t second,
                           uint64_t third)
{
    uint64_t key[] = {first, second, third};
    uint32_t id = intern_add(&numbering->keys, (struct text){(char *)key, sizeof key});
    ARRAY_RESERVE(numbering->numbers, id + 1);
    return &numbering->numbers.items[id];
}

static uint32_t note(struct numbering *numbering, struct raw_note note, const char *first,
                     const char *second)
{
    note.id = ++numbering->pool->control->functions;
    recorder_note(numbering->pool, note, first, second);
    return note.id;
}

static uint32_t number_function(struct numbering *numbering, const char *name, const char *file,
                                uint32_t line)
{
    uint32_t *number = number_at(numbering, (uintptr_t)name, (uintptr_t)file, line);
    if (!*number)
        *number = note(numbering, (struct raw_note){NOTE_FUNCTION, .a = line}, name, file);
    return *number;
}

static uint32_t number_mark(struct numbering *numbering, struct text mark)
{
    return number_function(numbering, observer_keep(numbering->observer, mark), NULL, 0);
}

/* The file may not be at its path, now or by the time that the recording is read. */
static uint32_t number_instruction(struct numbering *numbering, const struct snapshot_frame *frame)
{
    const struct image *image = frame->image;
    uint32_t *number = number_at(numbering, (uintptr_t)image, frame->address, UINT64_MAX);
    if (*number)
        return *number;
    char source[64];
    snprintf(source, sizeof source, "/proc/%d/fd/%d", getpid(), image->file);
    uint32_t into = frame->start ? (uint32_t)(frame->address - frame->start) : 0;
    return *number = note(
               numbering,
               (struct raw_note){NOTE_FRAME, .extra = into, .a = frame->address, .b = image->mtime},
               image->path, source);
}

/* A static program's C library is told from the program by having no source. */
static bool is_of_runtime(struct numbering *numbering, const struct snapshot_frame *frame)
{
    const struct image *image = frame->image;
    if (!image || frame->function || !image->is_static)
        return image && !frame->function && image->is_runtime;
    uint32_t *known = number_at(numbering, (uintptr_t)image, frame->start, UINT64_MAX - 1);
    if (!*known) {
        struct function_facts facts;
        image_lend(image, numbering->observer->symbols);
        symbols_describe(numbering->observer->symbols, image->path, image->mtime, frame->start,
                         &facts);
        *known = 1 + !facts.file;
    }
    return *known > 1;
}

static void add_frame(struct numbering *numbering, const struct snapshot_frame *frame,
                      number_list *list)
{
    const char *file = frame->file ? frame->file : frame->at_file;
    *ARRAY_ADD(*list) = frame->function
                            ? number_function(numbering, frame->function, file, frame->line)
                        : frame->image ? number_instruction(numbering, frame)
                                       : number_mark(numbering, TEXT(GENERATED_CODE));
    if (frame->function && frame->at_file == file && raw_at_line(frame->at_line))
        *ARRAY_ADD(*list) = raw_at_line(frame->at_line) | RAW_STANDS;
}

void numbering_add_frames(struct numbering *numbering, const struct snapshot_thread *thread,
                          bool is_moment, number_list *list)
{
    const struct snapshot_frame *frames = thread->frames.items;
    size_t first = 0, end = thread->frames.count;
    end -= !thread->cut && end > 1 && frames[end - 1].image && !frames[end - 1].function;
    size_t own_end = end;
    while (own_end && is_of_runtime(numbering, &frames[own_end - 1]))
        own_end--;
    while (is_moment && first < own_end && is_of_runtime(numbering, &frames[first]))
        first++;
    end = own_end && !thread->cut ? own_end : end;
    size_t room = LIST_MOST / 2; /* a frame may take two numbers */
    if (thread->cut && end)
        *ARRAY_ADD(*list) = number_mark(numbering, TEXT("[unknown callers]"));
    for (size_t i = end; i > first; i--) {
        /* Both ends of a deep stack are wanted. */
        if (end - i == room / 2 && i - first > room / 2) {
            *ARRAY_ADD(*list) = number_mark(numbering, TEXT(SIGNAL_LEFT_OUT));
            i = first + room / 2;
        }
        if (!frame_is_probes(&frames[i - 1]))
            add_frame(numbering, &frames[i - 1], list);
    }
}

void numbering_add_wait(struct numbering *numbering, const struct snapshot_thread *thread,
                        number_list *list)
{
    const struct snapshot_wait *wait = &thread->wait;
    struct buffer mark = {0};
    if (thread->state == 'R')
        return;
    buffer_add(&mark, thread->state == 'T' ? TEXT("[stopped") : TEXT("[waiting"));
    if (wait->call)
        buffer_printf(&mark, " in %s", wait->call);
    if (wait->what && numbering->waits < WAITS_MOST)
        buffer_printf(&mark, " for %s", wait->what);
    buffer_add_char(&mark, ']');
    size_t before = numbering->keys.ends.count;
    *ARRAY_ADD(*list) = number_mark(numbering, buffer_text(&mark));
    numbering->waits += numbering->keys.ends.count - before;
    buffer_free(&mark);
}
