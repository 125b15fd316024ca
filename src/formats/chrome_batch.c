/* Reads a stretch of whole events on two cores: one scans a window of the file while the other
 * gives the last window's events to the store. */

#include "formats/chrome.h"

#include "base/worker.h"

#include <stdatomic.h>

enum {
    BATCHES = 8,
    MOST_EVENTS = 1 << 14,
    LARGEST_KEPT = 2 << 20
};

struct batch {
    struct buffer window; /* once it has left the input */
    const char *start;
    int64_t offset; /* of `start` in the file */
    ARRAY(struct chrome_event) events;
};

struct chrome_batches {
    struct worker worker;
    struct batch batches[BATCHES];
    atomic_bool has_failed;
};

static void add_batch(void *context, size_t slot)
{
    struct chrome *chrome = context;
    struct batch *batch = &chrome->batches->batches[slot];
    for (size_t i = 0; i < batch->events.count; i++) {
        chrome->offset = batch->offset + (batch->events.items[i].start - batch->start);
        chrome_add_event(chrome, &batch->events.items[i]);
    }
    if (trace_failed(chrome->trace))
        chrome->batches->has_failed = true;
}

/* Gives JSON_CUT if it stopped only because the window ended. */
static enum json_status scan_window(struct input *input, struct batch *batch)
{
    struct json json = json_over(input_window(input));
    batch->start = input->at;
    batch->offset = input_offset(input, input->at);
    for (batch->events.count = 0; batch->events.count < MOST_EVENTS; batch->events.count++) {
        while (json_peek(&json) == ',')
            json.at++;
        input->at = json.at;
        ARRAY_RESERVE(batch->events, batch->events.count + 1);
        chrome_scan_event(&json, &batch->events.items[batch->events.count]);
        if (json.status)
            return json.status;
    }
    input->at = json.at;
    return JSON_OK;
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
        enum json_status status = scan_window(input, batch);
        bool needs_more = status == JSON_CUT && !input->ended;
        /* Windows that a huge event has grown are not multiplied. */
        if (needs_more && batch->events.count && input->end - batch->start < LARGEST_KEPT) {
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
    if (!chrome->batches)
        return;
    worker_close(&chrome->batches->worker);
    for (size_t i = 0; i < BATCHES; i++) {
        buffer_free(&chrome->batches->batches[i].window);
        free(chrome->batches->batches[i].events.items);
    }
    free(chrome->batches);
}
