/* The text of `perf script`: a heading for each sample, then its frames, innermost first. */
#include "base/demangle.h"
#include "base/hash.h"
#include "base/intern.h"
#include "formats/format.h"
#include "formats/perf/syntax.h"
#include "formats/reading.h"
#include "formats/samples.h"
#include "formats/scan.h"

enum {
    LINES_JUDGED = 20,
    SHORTEST_ADDRESS = 6,
    LOOKAHEAD = 64 << 10,
    MOST_REMEMBERED = 1 << 18
};

struct perf {
    struct trace *trace;
    struct input *input;
    struct sampler sampler;
    struct intern symbols;
    frame_list functions;   /* of the symbols */
    struct map frames_seen; /* functions, by the hash of a line */
    struct buffer event, scratch, own_frame;
    struct intern other_events;
    bool has_event, has_samples, is_time;
    bool has_times; /* then a line with none is no heading */
    /* The sample being read. */
    enum {
        BETWEEN_SAMPLES,
        IN_SAMPLE,
        IN_OTHER_EVENT
    } state;
    uint32_t thread;
    uint64_t thread_key; /* of the fields that gave it */
    bool has_time;
    struct buffer last_heading; /* if it began a sample, and had a time */
    size_t stamp_start, stamp_size;
    int64_t time, period;
    frame_list frames;
};

static bool names_code(struct text line)
{
    struct text symbol, module;
    return perf_parse_frame(line, &symbol, &module) && (symbol.size || module.size);
}

/* Indentation is lost as a text is pasted or trimmed. */
static bool is_unindented_frame(struct text line)
{
    struct text symbol, module;
    return perf_parse_frame(line, &symbol, &module) && symbol.size &&
           (first_character(module) == '/' || first_character(module) == '[' ||
            text_equal(module, TEXT("inlined")));
}

/* `ahead` is the text after the line. */
static bool starts_sample(struct text line, struct text ahead)
{
    struct heading heading;
    struct text symbol, module, next = take_until(&ahead, '\n');
    take_suffix(&next, TEXT("\r"));
    if (first_character(line) == '\t')
        return perf_starts_with_address(line) && names_code(line);
    if (!perf_parse_heading(line, false, &heading))
        return false;
    if (heading.tid.size && is_blank(first_character(next)) &&
        perf_parse_frame(next, &symbol, &module) &&
        (module.size || (symbol.size && next.data[0] == '\t')))
        return true;
    if (heading.event.size && !text_trim(heading.rest).size && is_unindented_frame(next))
        return true;
    if (heading.has_time && heading.event.size && (heading.period != UNKNOWN || heading.cpu.size))
        return true;
    heading.rest = perf_own_frame(heading.rest);
    /* A table of numbers is padded too, but no code lies at an address so low. */
    struct text rest = heading.rest;
    return names_code(heading.rest) && take_word(&rest).size >= SHORTEST_ADDRESS &&
           text_trim(rest).size && !is_digit(text_trim(rest).data[0]) &&
           (perf_starts_with_address(heading.rest) ||
            (heading.has_time && heading.tid.size && is_blank(line.data[0])));
}

/* Warnings may come first, but one line amid others may look like a sample by chance. */
static bool recognise(struct text head)
{
    for (int judged = 0, alike = 0; judged < LINES_JUDGED && head.size;) {
        struct text line = take_until(&head, '\n');
        take_suffix(&line, TEXT("\r"));
        if (!line.size || line.data[0] == '#')
            continue;
        if (starts_sample(line, head) && (!judged || alike++ || !text_trim(head).size))
            return true;
        judged++;
    }
    return false;
}

static uint32_t symbol_function(struct perf *perf, struct text symbol)
{
    uint32_t id = intern_add(&perf->symbols, symbol);
    if (id > perf->functions.count)
        *ARRAY_ADD(perf->functions) =
            trace_function(perf->trace, demangle(symbol, &perf->scratch), NO_TEXT, 0);
    return perf->functions.items[id - 1];
}

static uint32_t parse_function(struct perf *perf, struct text line)
{
    struct text symbol, module;
    if (!perf_parse_frame(line, &symbol, &module))
        return 0;
    if (symbol.size && !text_equal(symbol, TEXT("[unknown]")))
        return symbol_function(perf, symbol);
    struct text name = module.size ? base_name(module) : TEXT("unknown");
    perf->scratch.size = 0;
    buffer_printf(&perf->scratch, first_character(name) == '[' ? "%.*s" : "[%.*s]",
                  TEXT_ARGS(name));
    return trace_function(perf->trace, buffer_text(&perf->scratch), NO_TEXT, 0);
}

/* The same few lines make up most stacks. */
static uint32_t frame_function(struct perf *perf, struct text line)
{
    if (perf->frames_seen.count > MOST_REMEMBERED)
        map_clear(&perf->frames_seen);
    uint64_t key = name_hash(line.data, line.size);
    uint32_t function = (uint32_t)map_get(&perf->frames_seen, key);
    if (!function && (function = parse_function(perf, line)))
        *map_at(&perf->frames_seen, key) = function;
    return function;
}

static void end_sample(struct perf *perf)
{
    if (perf->state == IN_SAMPLE) {
        uint32_t own = perf->frames.count
                           ? 0
                           : frame_function(perf, perf_own_frame(buffer_text(&perf->own_frame)));
        if (own)
            *ARRAY_ADD(perf->frames) = own;
        frames_reverse(&perf->frames);
        struct sample sample = {&perf->frames, 1, perf->period};
        if (perf->has_time)
            sample_at(&perf->sampler, perf->thread, perf->time,
                      perf->is_time ? perf->period : UNKNOWN, sample);
        else
            sample_total(perf->trace, perf->thread, sample);
    }
    perf->state = BETWEEN_SAMPLES;
    perf->frames.count = 0;
}

/* Without its modifiers, and without the kind of core: cpu_atom/cycles/P is cycles. */
static struct text plain_event(struct text event)
{
    if (take_prefix(&event, TEXT("cpu_core/")) || take_prefix(&event, TEXT("cpu_atom/")))
        event = take_until(&event, '/');
    const char *colon = find_last(event, ':');
    struct text modifiers = colon ? text_from(event, colon + 1) : NO_TEXT;
    while (modifiers.size && strchr("ukhIGHpPSDWeb", modifiers.data[0]))
        take_bytes(&modifiers, 1);
    return colon && !modifiers.size ? text_between(event.data, colon) : event;
}

/* Periods of different events cannot be added, so one event is read. */
static bool is_chosen(struct perf *perf, const struct heading *heading)
{
    struct text event = plain_event(heading->event);
    if (!perf->has_event)
        buffer_set(&perf->event, event);
    perf->has_event = true;
    if (!text_equal(event, buffer_text(&perf->event))) {
        intern_add(&perf->other_events, event);
        notice_line(perf->trace, perf->input, "samples of other events skipped (--sample-type)");
        return false;
    }
    if (!perf->has_samples && heading->period != UNKNOWN) {
        perf->is_time =
            text_starts(event, TEXT("cpu-clock")) || text_starts(event, TEXT("task-clock"));
        samples_weigh_in(perf->trace, perf->is_time ? TEXT("ns")
                                      : event.size  ? event
                                                    : TEXT("events"));
    }
    return perf->has_samples = true;
}

static uint32_t heading_thread(struct perf *perf, const struct heading *heading)
{
    uint64_t key = text_hash(heading->command) + 3 * text_hash(heading->pid) +
                   5 * text_hash(heading->tid) + 7 * text_hash(heading->cpu);
    if (perf->thread && key == perf->thread_key)
        return perf->thread;
    perf->thread_key = key;
    /* Each processor has an idle thread, and all have the id 0. */
    buffer_set(&perf->scratch, heading->tid.size ? heading->tid : heading->command);
    if (text_equal(heading->tid, TEXT("0")) && heading->cpu.size)
        buffer_printf(&perf->scratch, " cpu %.*s", TEXT_ARGS(heading->cpu));
    uint32_t thread = trace_thread(perf->trace, heading->pid, buffer_text(&perf->scratch));
    trace_name_thread(perf->trace, thread, heading->command);
    if (heading->pid.size && text_equal(heading->pid, heading->tid))
        trace_name_process(perf->trace, heading->pid, heading->command);
    return thread;
}

static void begin_sample(struct perf *perf, const struct heading *heading)
{
    end_sample(perf);
    perf->state = IN_OTHER_EVENT;
    if (text_starts(heading->event, TEXT("PERF_RECORD_")) || !is_chosen(perf, heading))
        return;
    perf->state = IN_SAMPLE;
    perf->thread = heading_thread(perf, heading);
    perf->has_times |= perf->has_time = heading->has_time;
    perf->time = heading->time;
    perf->period = heading->period;
    buffer_set(&perf->own_frame, text_trim(heading->rest).size ? heading->rest : NO_TEXT);
}

static bool is_heading(const struct perf *perf, struct text line, struct heading *heading)
{
    if (line.data[0] == '\t' || line.data[0] == '#' ||
        !perf_parse_heading(line, perf->has_times, heading))
        return false;
    if (heading->has_time || perf_starts_with_address(heading->rest))
        return true;
    struct text ahead = input_window(perf->input);
    bool has_stack = first_character(ahead) == '\t' && perf_starts_with_address(ahead);
    /* With few fields almost any line would pass, such as one from -F +srcline. */
    return (heading->tid.size && heading->event.size && !is_blank(line.data[0])) ||
           (perf->state == BETWEEN_SAMPLES && (has_stack || text_ends(line, TEXT(" "))));
}

static void remember_heading(struct perf *perf, struct text line, const struct heading *heading)
{
    bool may_repeat = perf->state == IN_SAMPLE && heading->has_time;
    buffer_set(&perf->last_heading, may_repeat ? line : NO_TEXT);
    perf->stamp_start = may_repeat ? (size_t)(heading->stamp.data - line.data) : 0;
    perf->stamp_size = heading->stamp.size;
}

/* Under a timer, a heading often differs from the one before only in its time. */
static bool repeat_heading(struct perf *perf, struct text line)
{
    struct text last = buffer_text(&perf->last_heading);
    size_t start = perf->stamp_start, end = start + perf->stamp_size;
    int64_t time;
    if (perf->state != BETWEEN_SAMPLES || !last.size || line.size != last.size ||
        memcmp(line.data, last.data, start) || !text_ends(line, text_after(last, end)) ||
        !parse_seconds((struct text){line.data + start, perf->stamp_size}, &time))
        return false;
    perf->state = IN_SAMPLE;
    perf->time = time;
    return true;
}

static void read_line(struct perf *perf, struct text line)
{
    struct heading heading;
    uint32_t function;
    if (repeat_heading(perf, line))
        return;
    /* With -F ip,sym a heading is empty. */
    if (perf->state == BETWEEN_SAMPLES && !perf->has_times && first_character(line) == '\t' &&
        perf_starts_with_address(line))
        begin_sample(perf, &(struct heading){.period = UNKNOWN});
    if (perf->state == IN_SAMPLE && first_character(line) == '\t' &&
        (function = frame_function(perf, line))) {
        frames_add(&perf->frames, function, perf->input);
    } else if (!line.size ||
               !text_trim(perf->frames.count ? perf_without_last_fields(line) : line).size) {
        end_sample(perf);
    } else if (is_heading(perf, line, &heading)) {
        begin_sample(perf, &heading);
        remember_heading(perf, line, &heading);
    } else if (take_prefix(&line, TEXT("# cmdline : "))) {
        trace_property(perf->trace, "command", mask_text(perf->input->masks, text_trim(line)));
    } else if (perf->state == IN_SAMPLE && (is_blank(line.data[0]) || is_unindented_frame(line))) {
        /* What is not a frame here is a source line, from -F +srcline. */
        if ((function = frame_function(perf, line)))
            frames_add(&perf->frames, function, perf->input);
    } else if (line.data[0] != '#' && line.data[0] != '|' /* -F +srccode */ &&
               (perf->state != IN_OTHER_EVENT ||
                !(is_blank(line.data[0]) || is_unindented_frame(line)))) {
        notice_line(perf->trace, perf->input, "lines that are not perf's skipped");
    }
}

static void report_events(struct perf *perf)
{
    struct buffer *names = &perf->scratch;
    names->size = 0;
    for (uint32_t id = 1; id <= perf->other_events.ends.count; id++)
        buffer_printf(names, "%s%s", id > 1 ? ", " : "", intern_text(&perf->other_events, id).data);
    if (!perf->has_samples && names->size)
        error_set(perf->input->error, "has no samples of \"%s\", only of %s",
                  buffer_string(&perf->event), buffer_string(names));
    if (perf->event.size)
        trace_property(perf->trace, "sample_type", buffer_text(&perf->event));
    if (names->size)
        trace_property(perf->trace, "other_sample_types", buffer_text(names));
}

/* Keeps the start of the line after it in the window. */
static bool next_line(struct input *input, struct text *line)
{
    if (input_window(input).size < LOOKAHEAD)
        input_need(input, LOOKAHEAD);
    return input_line(input, line);
}

/* Of a last line with no end. A tab is the start of a frame, and spaces are an editor's. */
static bool is_partial(struct text line)
{
    while (take_suffix(&line, TEXT(" ")))
        continue;
    return line.size && !text_ends(line, TEXT(")"));
}

static void read_perf(struct input *input, struct trace *trace)
{
    struct perf perf = {.trace = trace, .input = input, .sampler.trace = trace};
    buffer_set(&perf.event, plain_event(text_of(input->sample_type)));
    perf.has_event = input->sample_type;
    for (struct text line; next_line(input, &line) && !trace_failed(trace);) {
        /* A stack that lacks its outer frames would be counted under the wrong root. */
        if (input->line_is_cut && is_partial(line)) {
            notice_line(trace, input, "samples cut short skipped");
            if (is_blank(line.data[0]) && perf.frames.count + !perf.own_frame.size)
                perf.state = BETWEEN_SAMPLES;
            break;
        }
        read_line(&perf, line);
    }
    end_sample(&perf);
    report_events(&perf);
    sampler_finish(&perf.sampler);
    intern_free(&perf.symbols);
    free(perf.functions.items);
    intern_free(&perf.other_events);
    map_free(&perf.frames_seen);
    buffer_free(&perf.own_frame);
    buffer_free(&perf.last_heading);
    buffer_free(&perf.event);
    buffer_free(&perf.scratch);
    free(perf.frames.items);
}

const struct format format_perf = {.name = "perf", .recognise = recognise, .read = read_perf};
