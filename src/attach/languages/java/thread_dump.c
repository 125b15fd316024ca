#include "attach/languages/java/thread_dump.h"

#include "base/map.h"
#include "base/units.h"

enum {
    AMBIGUOUS = -1
};

struct reader {
    struct thread_dump *dump;
    struct map holders, names; /* from the hash of an address, or of a name, to a thread, from 1 */
    size_t mounted;            /* where the frames of this thread's virtual thread begin, or 0 */
};

static struct text take_line(struct text *text)
{
    const char *end = memchr(text->data, '\n', text->size);
    struct text line = end ? text_between(text->data, end) : *text;
    *text = text_after(*text, line.size + 1);
    return line;
}

/* What lies after the first `open`, up to the next `close`. */
static struct text between(struct text text, const char *open, const char *close)
{
    const char *start = text_find(text, text_of(open));
    if (!start)
        return TEXT("");
    text = text_after(text, (size_t)(start - text.data) + strlen(open));
    const char *end = text_find(text, text_of(close));
    return end ? text_between(text.data, end) : text;
}

static struct text in_quotes(struct text line)
{
    const char *open = memchr(line.data, '"', line.size),
               *close = memrchr(line.data, '"', line.size);
    return close > open ? text_between(open + 1, close) : TEXT("");
}

/* The id is nid=0x2a or nid=42. A carrier of a virtual thread may have only [42]. */
static int64_t tid_in(struct text facts)
{
    struct text id = between(facts, " nid=", " ");
    char digits[24] = "";
    id = id.size ? id : between(facts, " [", "]");
    memcpy(digits, id.data, MIN(id.size, sizeof digits - 1));
    long long tid = strtoll(digits, NULL, 0);
    return tid > 0 && tid <= INT32_MAX ? tid : 0;
}

static void begin_thread(struct reader *reader, struct text header)
{
    struct thread_dump *dump = reader->dump;
    struct text name = in_quotes(header);
    *ARRAY_ADD(dump->threads) =
        (struct dumped_thread){.name = name,
                               .tid = tid_in(text_after(header, name.size + 2)),
                               .first_frame = dump->frames.count,
                               .object = TEXT(""),
                               .class = TEXT("")};
    int64_t *number = map_at(&reader->names, text_hash(name));
    *number = *number ? AMBIGUOUS : (int64_t)dump->threads.count;
    reader->mounted = 0;
}

/* "a.B.c(module@17/B.java:12)", or with "Native Method" or "Unknown Source" for the place. */
static struct dumped_frame frame_in(struct text text)
{
    const char *open = memrchr(text.data, '(', text.size);
    struct dumped_frame frame = {open ? text_between(text.data, open) : text, TEXT(""), 0};
    struct text place = between(text_after(text, frame.method.size), "(", ")");
    const char *slash = memrchr(place.data, '/', place.size);
    place = slash ? text_after(place, (size_t)(slash + 1 - place.data)) : place;
    const char *colon = memrchr(place.data, ':', place.size);
    int64_t line;
    if (colon && parse_integer(text_between(colon + 1, place.data + place.size), &line) && line > 0)
        frame.line = (uint32_t)MIN(line, INT32_MAX);
    if (!text_equal(place, TEXT("Native Method")) && !text_equal(place, TEXT("Unknown Source")))
        frame.source = colon ? text_between(place.data, colon) : place;
    return frame;
}

/* A virtual thread's frames come after its carrier's, though they are inside them. */
static void add_frame(struct reader *reader, struct dumped_thread *thread, struct text text)
{
    struct dumped_frame added = frame_in(text);
    /* A hidden class, such as a lambda's, has a slash in its name. Stack traces leave those out. */
    if (text_find(added.method, TEXT("/")))
        return;
    *ARRAY_ADD(reader->dump->frames) = added;
    struct dumped_frame *frames = reader->dump->frames.items + thread->first_frame;
    thread->frame_count++;
    if (reader->mounted) {
        struct dumped_frame *carrier = frames + thread->frame_count - 1 - reader->mounted;
        memmove(carrier + 1, carrier, reader->mounted * sizeof *frames);
        *carrier = added;
    }
}

static void read_lock(struct reader *reader, struct dumped_thread *thread, struct text line)
{
    static const struct {
        const char *start;
        enum dumped_wait wait;
    } kinds[] = {{"waiting to ", WAITS_TO_ENTER},
                 {"waiting on the Class initialization", WAITS_FOR_CLASS},
                 {"waiting on ", WAITS_FOR_NOTIFY},
                 {"parking to wait for ", WAITS_PARKED}};
    struct text object = between(line, "<0x", ">");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (text_starts(line, text_of(kinds[i].start))) {
            thread->wait = kinds[i].wait;
            thread->object = object;
            thread->class = thread->wait == WAITS_FOR_CLASS ? between(line, " for ", "\n")
                                                            : between(line, "(a ", ")");
            return;
        }
    }
    /* Object.wait gives up a monitor that a frame further out still shows as locked. */
    if (object.size && !text_equal(object, thread->object))
        *map_at(&reader->holders, text_hash(object)) = (int64_t)reader->dump->threads.count;
}

static void read_detail(struct reader *reader, struct dumped_thread *thread, struct text line)
{
    if (text_starts(line, TEXT("at ")))
        add_frame(reader, thread, text_after(line, 3));
    else if (text_starts(line, TEXT("- ")))
        read_lock(reader, thread, text_after(line, 2));
    else if (text_starts(line, TEXT("java.lang.Thread.State: TIMED")))
        thread->is_timed = true;
    else if (text_starts(line, TEXT("Mounted virtual thread")))
        reader->mounted = thread->frame_count;
}

static struct dumped_thread *thread_in(struct reader *reader, struct map *map, struct text key)
{
    int64_t number = key.size ? map_get(map, text_hash(key)) : 0;
    return number > 0 ? &reader->dump->threads.items[number - 1] : NULL;
}

/* The JVM's own report also knows who holds the locks of java.util.concurrent. */
static void read_deadlocks(struct reader *reader, struct text text)
{
    struct dumped_thread *waiter = NULL;
    while (text.size) {
        struct text line = text_trim(take_line(&text));
        struct dumped_thread *named = thread_in(reader, &reader->names, in_quotes(line));
        if (text_starts(line, TEXT("\"")))
            waiter = named;
        else if (waiter && !waiter->holder && text_find(line, TEXT("which is held by")))
            waiter->holder = named;
    }
}

void thread_dump_read(struct thread_dump *dump, struct text text)
{
    struct reader reader = {.dump = dump};
    const char *header = NULL; /* a name may have line breaks in it */
    dump->threads.count = dump->frames.count = 0;
    while (text.size && !text_starts(text, TEXT("Found one Java-level deadlock"))) {
        struct text line = take_line(&text);
        header = !header && text_starts(line, TEXT("\"")) ? line.data : header;
        if (header && text_find(line, TEXT(" tid=0x"))) {
            begin_thread(&reader, text_between(header, line.data + line.size));
            header = NULL;
        } else if (!header && dump->threads.count) {
            read_detail(&reader, ARRAY_LAST(dump->threads), text_trim(line));
        }
    }
    for (size_t i = 0; i < dump->threads.count; i++) {
        struct dumped_thread *thread = &dump->threads.items[i];
        if (thread->wait != WAITS_FOR_NOTIFY)
            thread->holder = thread_in(&reader, &reader.holders, thread->object);
    }
    read_deadlocks(&reader, text);
    map_free(&reader.holders);
    map_free(&reader.names);
}

void thread_dump_free(struct thread_dump *dump)
{
    free(dump->threads.items);
    free(dump->frames.items);
}
