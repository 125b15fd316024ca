#include "formats/chrome/reader.h"

#include "base/units.h"
#include "formats/reading.h"

/* Times after 2001 are taken to count from 1970. */
#define EARLIEST_EPOCH_TIME (1000000000 * SECOND)

void chrome_notice(struct chrome *chrome, const char *kind)
{
    notice_byte(chrome->trace, chrome->offset, kind);
}

static bool is_stopped(const struct chrome *chrome)
{
    return failed(chrome->input->error) || trace_failed(chrome->trace);
}

/* Scans the event at `input->at`, without taking it. */
static enum json_status scan(struct input *input, struct chrome_event *event)
{
    for (bool more = true;; more = input_more(input)) {
        struct json json = json_over(input_window(input));
        chrome_scan_event(&json, NULL, event);
        if (json.status != JSON_CUT || !more)
            return json.status;
    }
}

/* Moves on to the next whole event, which may be right here; false if there is none. */
static bool find_event(struct input *input)
{
    for (struct chrome_event event; input_need(input, 1); input->at++) {
        const char *brace = memchr(input->at, '{', input_window(input).size);
        input->at = brace ? brace : input->end - 1;
        if (brace && !scan(input, &event) && json_is(chrome_get(&event, CHROME_PH), '"'))
            return true;
    }
    return false;
}

/* Reports a fault at `input->at`. Gives whether events follow it. */
static bool recover(struct chrome *chrome, enum json_status status)
{
    struct json_walk *walk = &chrome->walk;
    int64_t offset = input_offset(chrome->input, chrome->input->at);
    bool goes_on = status != JSON_TOO_DEEP && find_event(chrome->input);
    walk->status = goes_on || !status ? JSON_BAD : status;
    json_walk_report_at(walk, chrome->trace, offset);
    if (!goes_on && !chrome->events)
        error_set(chrome->input->error, "byte %lld: %s before its first whole event",
                  (long long)offset, walk->status == JSON_CUT ? "cut short" : "not valid JSON");
    walk->status = JSON_OK;
    return goes_on;
}

/* Reads events up to a closing bracket, and gives whether it came. `is_bare` allows for none. */
static bool read_events(struct chrome *chrome, bool is_bare)
{
    struct input *input = chrome->input;
    for (;;) {
        chrome_read_whole_events(chrome);
        int next = json_walk_peek_item(&chrome->walk);
        if (is_stopped(chrome) || next == ']' || (next < 0 && is_bare))
            return !is_stopped(chrome) && json_walk_accept(&chrome->walk, ']');
        if (!recover(chrome, scan(input, &(struct chrome_event){0})))
            return false;
    }
}

static void set_clock(struct chrome *chrome, struct text value, int scale)
{
    int64_t offset;
    if (parse_decimal(json_unquote(value, &chrome->scratch), scale, &offset) &&
        offset > EARLIEST_EPOCH_TIME) {
        trace_clock(chrome->trace, CLOCK_KIND_EPOCH, offset);
    }
}

/* The short facts in "metadata", "otherData" and the like. */
static void take_facts(struct chrome *chrome, struct text object)
{
    enum {
        LONGEST_FACT = 400,
        MOST_FACTS = 24
    };
    struct json json = json_over(object);
    struct text key;
    json_open(&json, '{');
    for (int count = 0; json_next_key(&json, &key);) {
        struct text value = json_take(&json);
        if (text_equal(key, TEXT("baseTimeNanoseconds"))) {
            set_clock(chrome, value, 0);
        } else if (text_equal(key, TEXT("overflow"))) {
            if (json_is(value, 't'))
                trace_notice(chrome->trace, "recordings that lost their start to a full buffer",
                             NULL, 1);
        } else if (!json_is(value, '{') && !json_is(value, '[') && value.size < LONGEST_FACT &&
                   count++ < MOST_FACTS) {
            buffer_set(&chrome->name,
                       text_equal(key, TEXT("command_line")) ? TEXT("command") : key);
            trace_property(
                chrome->trace, buffer_string(&chrome->name),
                mask_property(chrome->masks, key, json_unquote(value, &chrome->scratch)));
        }
    }
}

/* viztracer's {"files": {path: [text, lines]}, "functions": ...} */
static void read_sources(struct chrome *chrome)
{
    struct json_walk *walk = &chrome->walk;
    for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);) {
        if (!json_walk_is(walk, "files")) {
            json_walk_pass_over(walk);
            continue;
        }
        for (bool has_files = json_walk_open(walk, '{'); has_files && json_walk_key(walk);) {
            struct json file = json_list(json_walk_take(walk));
            if (json_peek(&file) == '"')
                trace_source_file(
                    chrome->trace, buffer_text(&walk->key),
                    mask_source(chrome->masks, json_unquote(json_take(&file), &chrome->scratch)));
        }
    }
}

static void read_member(struct chrome *chrome)
{
    struct input *input = chrome->input;
    struct json_walk *walk = &chrome->walk;
    struct text key = buffer_text(&walk->key);
    chrome->offset = input_offset(input, input->at);
    if (text_equal(key, TEXT("systemTraceEvents")) && input_need(input, 8) &&
        text_starts(text_trim(input_window(input)), TEXT("\"#")))
        chrome_notice(chrome, "sections of ftrace text skipped");
    if (text_equal(key, TEXT("file_info")))
        read_sources(chrome);
    else if (text_equal(key, TEXT("stackFrames")))
        buffer_set(&chrome->stack_frames, json_walk_take(walk));
    else if (text_equal(key, TEXT("samples")))
        buffer_set(&chrome->samples, json_walk_take(walk));
    else if (text_equal(key, TEXT("baseTimeNanoseconds")))
        set_clock(chrome, json_walk_take(walk), 0);
    else if (text_equal(key, TEXT("beginningOfTime")))
        set_clock(chrome, json_walk_take(walk), 3);
    else if (text_ends(key, TEXT("metadata")) || text_equal(key, TEXT("otherData")))
        take_facts(chrome, json_walk_take(walk));
    else
        json_walk_pass_over(walk);
}

/* Reads the members of the outermost object, and gives whether its end came. */
static bool read_members(struct chrome *chrome)
{
    struct json_walk *walk = &chrome->walk;
    for (walk->depth = 1; json_walk_key(walk) || walk->status; walk->depth = 1) {
        bool has_events = !walk->status &&
                          text_equal(buffer_text(&walk->key), TEXT("traceEvents")) &&
                          json_walk_accept(walk, '[');
        if (!walk->status && !has_events)
            read_member(chrome);
        /* What follows a fault is read as events, if any can be found. */
        if (walk->status && !(has_events = recover(chrome, walk->status)))
            return false;
        if (has_events && !read_events(chrome, false))
            return false;
    }
    return true;
}

static bool starts_with_event(struct text head)
{
    struct json json = json_over(head);
    struct chrome_event event;
    chrome_scan_event(&json, NULL, &event);
    return json_is(chrome_get(&event, CHROME_PH), '"');
}

/* An object, an array or events with no brackets around them; and more of those may follow. */
static void read_documents(struct chrome *chrome)
{
    struct input *input = chrome->input;
    bool goes_on = true;
    for (int next;
         goes_on && !is_stopped(chrome) && (next = json_walk_peek_item(&chrome->walk)) >= 0;) {
        input_need(input, 4096);
        if (json_walk_accept(&chrome->walk, '['))
            goes_on = read_events(chrome, false);
        else if (next == '}')
            input->at++;
        else if (starts_with_event(input_window(input)))
            goes_on = read_events(chrome, true);
        else if (json_walk_accept(&chrome->walk, '{'))
            goes_on = read_members(chrome);
        else
            goes_on = recover(chrome, JSON_BAD);
    }
}

static void read_chrome(struct input *input, struct trace *trace)
{
    struct chrome chrome = {
        .input = input, .walk.input = input, .trace = trace, .masks = input->masks};
    read_documents(&chrome);
    json_walk_free(&chrome.walk);
    args_converter_free(&chrome.converter);
    chrome_free_batches(&chrome);
    free(chrome.known_threads.items);
    free(chrome.known_functions.items);
    chrome_finish_samples(&chrome);
    chrome_finish_stacks(&chrome);
    chrome_name_threads(&chrome);
    if (chrome.latest > EARLIEST_EPOCH_TIME)
        trace_clock(trace, CLOCK_KIND_EPOCH, 0);
    if (!chrome.events && !trace_failed(trace))
        error_set(input->error,
                  "byte %lld: ends without one event that has a phase and a usable time",
                  (long long)input_offset(input, input->at));
    struct buffer *buffers[] = {&chrome.name, &chrome.key, &chrome.arguments, &chrome.result,
                                &chrome.scratch};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
}

static bool recognise(struct text head)
{
    static const char *const signs[] = {"\"traceEvents\"", "\"ph\"", "\"systemTraceEvents\""};
    struct json json = json_over(head);
    char first = json_peek(&json);
    if (first == '[') {
        json.at++;
        first = json_peek(&json);
        if (first == ']')
            return true;
    }
    for (size_t i = 0; first == '{' && i < COUNT_OF(signs); i++)
        if (text_find(head, text_of(signs[i])))
            return true;
    return json_field(head, "stackFrames").size;
}

const struct format format_chrome = {.name = "chrome", .recognise = recognise, .read = read_chrome};
