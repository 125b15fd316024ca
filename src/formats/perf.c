/* The text of `perf script`: a heading for each sample, then its frames, innermost first. */
#include "base/demangle.h"
#include "base/intern.h"
#include "formats/format.h"
#include "formats/reading.h"
#include "formats/samples.h"
#include "formats/scan.h"

enum {
    LINES_JUDGED = 20
};

/* COMMAND [PID/]TID [[CPU]] [TIME:] [PERIOD] [EVENT:] [REST] */
struct heading {
    struct text command, pid, tid, cpu, event, rest;
    bool has_time;
    int64_t time, period;
};

struct perf {
    struct trace *trace;
    struct input *input;
    struct sampler sampler;
    struct intern symbols;
    frame_list functions; /* of the symbols */
    struct buffer event, scratch;
    struct intern other_events;
    bool has_event, has_samples, is_time;
    /* The sample being read. */
    enum {
        BETWEEN_SAMPLES,
        IN_SAMPLE,
        IN_OTHER_EVENT
    } state;
    uint32_t thread, own_frame;
    bool has_time;
    int64_t time, period;
    frame_list frames;
};

static bool is_id(struct text word)
{
    take_prefix(&word, TEXT("-"));
    return take_number(&word) >= 0 && !word.size;
}

static bool take_ids(struct text *rest, struct heading *heading)
{
    struct text word = take_word(rest), first = take_until(&word, '/');
    heading->pid = word.size ? first : NO_TEXT;
    heading->tid = word.size ? word : first;
    return is_id(first) && is_id(heading->tid);
}

static bool take_time(struct text *rest, struct heading *heading)
{
    struct text after = *rest, word = take_word(&after);
    if (word.size && word.size <= 2 && strchr("KUHGg", word.data[0])) /* -F +misc */
        word = take_word(&after);
    heading->has_time = take_suffix(&word, TEXT(":")) && text_find(word, TEXT(".")) &&
                        parse_seconds(word, &heading->time);
    if (heading->has_time)
        *rest = after;
    return heading->has_time;
}

static bool parse_after_command(struct text rest, bool needs_time, struct heading *heading)
{
    *heading = (struct heading){.period = UNKNOWN};
    if (!take_ids(&rest, heading))
        return false;
    struct text after = rest, word = take_word(&after);
    if (take_prefix(&word, TEXT("[")) && take_suffix(&word, TEXT("]")) && is_id(word)) {
        heading->cpu = word;
        rest = after;
    }
    if (!take_time(&rest, heading) && needs_time)
        return false;
    after = rest;
    word = take_word(&after);
    struct text next = after, following = take_word(&next);
    /* With no event name after it, a number is an address if a symbol follows. */
    if (is_id(word) && word.data[0] != '-' &&
        (!following.size || text_ends(following, TEXT(":")))) {
        heading->period = take_number(&word);
        rest = after;
        word = take_word(&after);
    }
    if (text_starts(word, TEXT("PERF_RECORD_")) || take_suffix(&word, TEXT(":"))) {
        heading->event = word;
        rest = after;
    }
    heading->rest = text_trim(rest);
    return heading->has_time || heading->event.size || !heading->rest.size;
}

/* The command may hold spaces and numbers, so each word after the first is tried as the id. */
static bool parse_heading(struct text line, bool needs_time, struct heading *heading)
{
    enum {
        LONGEST_COMMAND = 128
    };
    line = text_trim(line);
    for (struct text rest = line; take_word(&rest).size && rest.data - line.data < LONGEST_COMMAND;)
        if (parse_after_command(rest, needs_time, heading)) {
            heading->command = text_between(line.data, rest.data);
            return true;
        }
    return false;
}

static bool is_heading(struct text line, struct heading *heading)
{
    return first_character(line) != '\t' &&
           (parse_heading(line, true, heading) ||
            (!is_blank(first_character(line)) && parse_heading(line, false, heading)));
}

/* "11ac main+0x33 (/opt/My App (x64)/app)" */
static bool parse_frame(struct text line, struct text *symbol, struct text *module)
{
    struct text address = take_word(&line), rest = text_trim(line);
    size_t open = rest.size;
    *module = NO_TEXT;
    for (int64_t depth = 0; text_ends(rest, TEXT(")")) && open--;) {
        depth += (rest.data[open] == ')') - (rest.data[open] == '(');
        if (depth)
            continue;
        if (!open || is_blank(rest.data[open - 1])) {
            *module = text_between(rest.data + open + 1, rest.data + rest.size - 1);
            rest = text_trim((struct text){rest.data, open});
        }
        break;
    }
    const char *plus = find_last(rest, '+');
    *symbol = plus && text_starts(text_from(rest, plus), TEXT("+0x"))
                  ? text_between(rest.data, plus)
                  : rest;
    bool has_address = address.size;
    take_hex(&address);
    return has_address && !address.size;
}

static bool recognise(struct text head)
{
    struct heading heading;
    struct text symbol, module;
    for (int judged = 0; judged < LINES_JUDGED && head.size;) {
        struct text line = take_until(&head, '\n');
        take_suffix(&line, TEXT("\r"));
        if (!line.size || line.data[0] == '#')
            continue;
        judged++;
        if (!is_heading(line, &heading))
            continue;
        struct text ahead = head, next = take_until(&ahead, '\n');
        if (is_blank(first_character(next)) && parse_frame(next, &symbol, &module) &&
            (module.size || (symbol.size && next.data[0] == '\t')))
            return true;
        struct text address = heading.rest;
        if (heading.has_time && take_word(&address).size > 2 && !heading.event.size &&
            parse_frame(heading.rest, &symbol, &module) && symbol.size &&
            (module.size || is_blank(line.data[0])))
            return true;
        if (heading.has_time && heading.event.size &&
            (heading.period != UNKNOWN || heading.cpu.size))
            return true;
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

static uint32_t frame_function(struct perf *perf, struct text line)
{
    struct text symbol, module;
    if (!parse_frame(line, &symbol, &module))
        return 0;
    if (symbol.size && !text_equal(symbol, TEXT("[unknown]")))
        return symbol_function(perf, symbol);
    struct text name = module.size ? base_name(module) : TEXT("unknown");
    perf->scratch.size = 0;
    buffer_printf(&perf->scratch, first_character(name) == '[' ? "%.*s" : "[%.*s]",
                  TEXT_ARGS(name));
    return trace_function(perf->trace, buffer_text(&perf->scratch), NO_TEXT, 0);
}

static void end_sample(struct perf *perf)
{
    if (perf->state == IN_SAMPLE) {
        if (!perf->frames.count && perf->own_frame)
            *ARRAY_ADD(perf->frames) = perf->own_frame;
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
    /* Each processor has an idle thread, and all have the id 0. */
    buffer_set(&perf->scratch, heading->tid);
    if (text_equal(heading->tid, TEXT("0")) && heading->cpu.size)
        buffer_printf(&perf->scratch, " cpu %.*s", TEXT_ARGS(heading->cpu));
    uint32_t thread = trace_thread(perf->trace, heading->pid, buffer_text(&perf->scratch));
    trace_name_thread(perf->trace, thread, heading->command);
    if (text_equal(heading->pid, heading->tid))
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
    perf->has_time = heading->has_time;
    perf->time = heading->time;
    perf->period = heading->period;
    perf->own_frame = frame_function(perf, heading->rest);
}

static void read_line(struct perf *perf, struct text line)
{
    struct heading heading;
    uint32_t function;
    if (!text_trim(line).size) {
        end_sample(perf);
    } else if (is_heading(line, &heading) && line.data[0] != '#') {
        begin_sample(perf, &heading);
    } else if (take_prefix(&line, TEXT("# cmdline : "))) {
        trace_property(perf->trace, "command", text_trim(line));
    } else if (perf->state == IN_SAMPLE && is_blank(line.data[0])) {
        /* What is not a frame here is a source line, from -F +srcline. */
        if ((function = frame_function(perf, line)))
            *ARRAY_ADD(perf->frames) = function;
    } else if (line.data[0] != '#' && (perf->state != IN_OTHER_EVENT || !is_blank(line.data[0]))) {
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

static void read_perf(struct input *input, struct trace *trace)
{
    struct perf perf = {.trace = trace, .input = input, .sampler.trace = trace};
    buffer_set(&perf.event, plain_event(text_of(input->sample_type)));
    perf.has_event = input->sample_type;
    for (struct text line; input_line(input, &line) && !trace_failed(trace);) {
        /* A stack that lacks its outer frames would be counted under the wrong root. */
        if (input->line_is_cut && line.size && !text_ends(line, TEXT(")"))) {
            notice_line(trace, input, "samples cut short skipped");
            if (is_blank(line.data[0]) && perf.frames.count + !perf.own_frame)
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
    buffer_free(&perf.event);
    buffer_free(&perf.scratch);
    free(perf.frames.items);
}

const struct format format_perf = {.name = "perf", .recognise = recognise, .read = read_perf};
