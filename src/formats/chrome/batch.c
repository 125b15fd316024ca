/* Reads a stretch of whole events on two cores. One scans a window of the file, numbers the
 * threads and functions in it, and converts the calls' arguments. The other gives the last window's
 * events to the store, and for most needs no more than those numbers. */

#include "base/map.h"
#include "base/worker.h"
#include "formats/chrome/event_template.h"
#include "formats/chrome/words.h"
#include "formats/scan.h"

#include <stdatomic.h>

enum {
    BATCHES = 8,
    MOST_EVENTS = 1 << 14,
    LARGEST_KEPT = 2 << 20,
    ID_WORDS = 4,
    AHEAD = 16
};

struct batch {
    struct buffer window; /* once it has left the input */
    const char *start, *end;
    int64_t offset; /* of `start` in the file */
    ARRAY(struct chrome_brief) briefs;
    ARRAY(struct chrome_event) events; /* of the briefs that are not plain */
    struct buffer converted;           /* of their `args`, one after another */
};

/* A pid and a tid as they are written. */
struct written_ids {
    uint64_t word[ID_WORDS];
};

struct chrome_batches {
    struct worker worker;
    struct batch batches[BATCHES];
    atomic_bool has_failed;

    struct chrome_habits habits;
    struct args_converter converter;
    struct event_templates event_templates;
    struct map threads_by_hash;
    ARRAY(struct written_ids) threads;
    struct intern names;
    ARRAY(struct text) unnumbered; /* the name of each brief that has one */
    ARRAY(uint32_t) numbers;
};

static void add_batch(void *context, size_t slot)
{
    struct chrome *chrome = context;
    /* A copy, since the other thread keeps writing beside it. */
    struct batch batch = chrome->batches->batches[slot];
    const struct chrome_event *next = batch.events.items;
    struct text converted = buffer_text(&batch.converted);
    for (size_t i = 0; i < batch.briefs.count; i++) {
        const struct chrome_brief *brief = &batch.briefs.items[i];
        if (i + AHEAD < batch.briefs.count && brief[AHEAD].name < chrome->known_functions.capacity)
            __builtin_prefetch(&chrome->known_functions.items[brief[AHEAD].name]);
        if (brief->is_plain && chrome_add_plain_call(chrome, brief))
            continue;
        struct chrome_event again;
        if (brief->is_plain)
            chrome_scan_event(&(struct json){batch.start + brief->offset, batch.end, JSON_OK}, NULL,
                              &again);
        chrome->offset = batch.offset + brief->offset;
        chrome->converted = take_bytes(&converted, brief->is_plain ? 0 : next->converted_size);
        chrome_add_event(chrome, brief->is_plain ? &again : next++, brief);
    }
    if (trace_failed(chrome->trace))
        chrome->batches->has_failed = true;
}

/* False if it is too long, or too near the window's end to be read by the word. */
static inline bool pack_id(struct text id, const char *end, uint64_t *word)
{
    if (!id.size)
        return true;
    if (id.size > 2 * sizeof *word || end - id.data < (ptrdiff_t)(2 * sizeof *word))
        return false;
    word[0] = word_at(id.data) << 8 * (sizeof *word - MIN(id.size, sizeof *word));
    if (id.size > sizeof *word)
        word[1] = word_at(id.data + sizeof *word) << 8 * (2 * sizeof *word - id.size);
    return true;
}

static inline uint32_t number_thread(struct chrome_batches *batches, const struct plain_call *call,
                                     const char *end)
{
    struct written_ids ids = {0};
    if (!pack_id(call->pid, end, ids.word) || !pack_id(call->tid, end, ids.word + 2))
        return 0;
    uint64_t hash = (ids.word[0] + ids.word[1] * 3) * 0xbf58476d1ce4e5b9U;
    hash = (hash ^ hash >> 32) + __builtin_bswap64(ids.word[2]) + (ids.word[3] >> 1);
    int64_t *number = map_at(&batches->threads_by_hash, hash);
    if (!*number) {
        *ARRAY_ADD(batches->threads) = ids;
        *number = (int64_t)batches->threads.count;
    }
    const uint64_t *known = batches->threads.items[*number - 1].word;
    return (known[0] ^ ids.word[0]) | (known[1] ^ ids.word[1]) | (known[2] ^ ids.word[2]) |
                   (known[3] ^ ids.word[3])
               ? 0
               : (uint32_t)*number;
}

static inline void add_brief(struct chrome_batches *batches, struct batch *batch, const char *start,
                             const struct plain_call *call, bool is_plain)
{
    struct chrome_brief *brief = ARRAY_ADD(batch->briefs);
    worker_reclaim(brief + AHEAD);
    *brief = (struct chrome_brief){
        .time = call->time,
        .duration = call->duration,
        .offset = (uint32_t)(start - batch->start),
        .thread = number_thread(batches, call, batch->end),
        .name = call->name.size > 0,
        .phase = call->phase,
        .is_plain = is_plain,
    };
    if (call->name.size)
        *ARRAY_ADD(batches->unnumbered) = call->name;
}

static void skip_commas(struct json *json)
{
    while (json_peek(json) == ',')
        json->at++;
}

static void scan_event(struct chrome_batches *batches, struct batch *batch, struct json *json)
{
    struct chrome_event event;
    chrome_scan_event(json, &batches->habits, &event);
    if (json->status)
        return;
    char phase = chrome_phase(&event);
    /* Other events' names may all differ, and need no number. */
    struct plain_call call = {event.time,
                              event.duration,
                              chrome_get(&event, CHROME_PID),
                              chrome_get(&event, CHROME_TID),
                              is_call_phase(phase) ? chrome_get(&event, CHROME_NAME) : NO_TEXT,
                              phase};
    bool is_plain = is_plain_call(&event);
    add_brief(batches, batch, event.start, &call, is_plain);
    if (!is_plain) {
        size_t before = batch->converted.size;
        if (is_call_phase(phase))
            chrome_convert_ahead(&batches->converter, chrome_get(&event, CHROME_ARGS),
                                 &batch->converted);
        event.converted_size = (uint32_t)(batch->converted.size - before);
        *ARRAY_ADD(batch->events) = event;
    }
    struct json after = *json;
    skip_commas(&after);
    if (is_plain && !after.status)
        event_template_learn(&batches->event_templates, &event, after.at);
    json->at = after.at;
}

static void number_names(struct chrome_batches *batches, struct batch *batch)
{
    ARRAY_RESERVE(batches->numbers, batches->unnumbered.count);
    intern_add_all(&batches->names, batches->unnumbered.items, batches->unnumbered.count,
                   batches->numbers.items);
    batches->unnumbered.count = 0;
    for (size_t i = 0, taken = 0; i < batch->briefs.count; i++)
        if (batch->briefs.items[i].name)
            batch->briefs.items[i].name = batches->numbers.items[taken++];
}

/* Gives JSON_CUT if it stopped only because the window ended. */
static enum json_status scan_window(struct chrome_batches *batches, struct input *input,
                                    struct batch *batch)
{
    struct json json = json_over(input_window(input));
    const char *next = batch->start = input->at;
    batch->end = input->end;
    batch->offset = input_offset(input, input->at);
    batch->briefs.count = batch->events.count = batch->converted.size = 0;
    while (!json.status && batch->briefs.count < MOST_EVENTS) {
        struct plain_call call;
        const char *past = event_template_take(&batches->event_templates, next, json.end, &call);
        if (past) {
            add_brief(batches, batch, next, &call, true);
            next = past;
            continue;
        }
        json.at = next;
        skip_commas(&json);
        next = json.at;
        scan_event(batches, batch, &json);
        next = json.status ? next : json.at;
    }
    input->at = next;
    number_names(batches, batch);
    return json.status;
}

void chrome_read_whole_events(struct chrome *chrome)
{
    if (!chrome->batches) {
        chrome->batches = xcalloc(1, sizeof *chrome->batches);
        worker_open(&chrome->batches->worker, add_batch, chrome, BATCHES);
    }
    struct worker *worker = &chrome->batches->worker;
    struct input *input = chrome->input;
    for (bool goes_on = true; goes_on && !chrome->batches->has_failed;) {
        struct batch *batch = &chrome->batches->batches[worker_slot(worker)];
        enum json_status status = scan_window(chrome->batches, input, batch);
        bool needs_more = status == JSON_CUT && !input->ended;
        /* Windows that a huge event has grown are not multiplied. */
        if (needs_more && batch->briefs.count && input->end - batch->start < LARGEST_KEPT) {
            input_swap_window(input, &batch->window);
            worker_give(worker);
        } else {
            worker_wait(worker);
            add_batch(chrome, worker_slot(worker));
        }
        goes_on = needs_more ? input_more(input) : !status;
    }
    worker_wait(worker);
}

void chrome_free_batches(struct chrome *chrome)
{
    struct chrome_batches *batches = chrome->batches;
    if (!batches)
        return;
    worker_close(&batches->worker);
    for (size_t i = 0; i < BATCHES; i++) {
        buffer_free(&batches->batches[i].window);
        buffer_free(&batches->batches[i].converted);
        free(batches->batches[i].briefs.items);
        free(batches->batches[i].events.items);
    }
    args_converter_free(&batches->converter);
    map_free(&batches->threads_by_hash);
    intern_free(&batches->names);
    free(batches->threads.items);
    free(batches->unnumbered.items);
    free(batches->numbers.items);
    free(batches);
}
