/* The samples in a .nettrace file. Their addresses get names from a rundown or a list of symbols,
 * which may come last, so they wait on disk until the end. */
#include "attach/languages/dotnet/methods.h"
#include "attach/languages/dotnet/session.h"
#include "base/intern.h"
#include "formats/format.h"
#include "formats/nettrace/symbols.h"
#include "formats/reading.h"
#include "formats/samples.h"
#include "spill/spool.h"

#define RUNTIME_PROVIDER "Microsoft-Windows-DotNETRuntime"
#define KERNEL_SAMPLE_PROVIDER "Universal.Events"

enum {
    SAMPLE_PID,
    SAMPLE_THREAD,
    SAMPLE_TIME,
    SAMPLE_STACK,
    SAMPLE_FIELDS,

    EVENT_METHOD_LOADED = 143,
    EVENT_METHOD_RUN_DOWN = 144, /* which has the same fields */
};

struct reader {
    struct input *input;
    struct trace *trace;
    struct nettrace *events;
    struct methods *methods;
    struct listed_symbols listed;
    struct intern stacks;
    struct spool samples;
    struct map functions; /* by process and address; -1 for a stub */
    struct buffer name;
};

static bool recognise(struct text head)
{
    return text_starts(head, TEXT("Nettrace"));
}

static void add_sample(struct reader *reader, const struct nettrace_event *event)
{
    const struct nettrace_run *run = nettrace_run(reader->events);
    double time = (double)(int64_t)(event->time - run->start) * SECOND / (double)run->frequency;
    if (!(time > (double)-MAX_TIME && time < (double)MAX_TIME))
        trace_notice(reader->trace, "samples without a usable time skipped", NULL, 1);
    else if (event->stack.size >= sizeof(uint64_t))
        spool_add(&reader->samples, trace_scratch(reader->trace),
                  (int64_t[]){event->pid, (int64_t)event->thread, (int64_t)time,
                              intern_add(&reader->stacks, event->stack)},
                  SAMPLE_FIELDS);
}

static void note_system(struct reader *reader, const struct nettrace_event *event)
{
    struct text process = announced_process(event);
    if (process.size)
        trace_name_process(reader->trace, text_of(id_label(event->pid).text),
                           mask_name(reader->input->masks, process));
    listed_symbols_note(&reader->listed, event);
}

static void on_event(void *context, const struct nettrace_event *event)
{
    struct reader *reader = context;
    if (!strcmp(event->provider, SAMPLE_PROVIDER) ||
        (!strcmp(event->provider, KERNEL_SAMPLE_PROVIDER) && !strcmp(event->name, "cpu")))
        add_sample(reader, event);
    else if (!strcmp(event->provider, SYSTEM_PROVIDER))
        note_system(reader, event);
    else if (!strcmp(event->provider, RUNDOWN_PROVIDER))
        methods_note(reader->methods, event);
    else if (!strcmp(event->provider, RUNTIME_PROVIDER) && event->id == EVENT_METHOD_LOADED)
        methods_note(reader->methods, &(struct nettrace_event){.id = EVENT_METHOD_RUN_DOWN,
                                                               .payload = event->payload});
    else if (!text_starts(text_of(event->provider), TEXT("Microsoft-DotNETCore-EventPipe")))
        trace_notice(reader->trace, "events other than samples skipped", NULL, 1);
}

static int64_t function_at(struct reader *reader, uint32_t pid, uint64_t address)
{
    int64_t *known = map_at(&reader->functions, key_in_group(address, pid));
    if (*known)
        return *known;
    enum code_kind kind = listed_symbols_name(&reader->listed, pid, address, &reader->name)
                              ? CODE_METHOD
                              : methods_name(reader->methods, address, &reader->name);
    if (kind == CODE_UNNAMED) {
        buffer_set(&reader->name, TEXT("[unknown]"));
        trace_notice(reader->trace, "addresses that the file does not name", NULL, 1);
    }
    struct text name = mask_name(reader->input->masks, buffer_text(&reader->name));
    *known = kind == CODE_STUB ? -1 : (int64_t)trace_function(reader->trace, name, NO_TEXT, 0);
    return *known;
}

/* A return address may be just past the end of its method. */
static bool read_frames(struct reader *reader, uint32_t pid, struct text stack, frame_list *frames)
{
    frames->count = 0;
    for (bool is_return = false; stack.size >= sizeof(uint64_t); is_return = true) {
        int64_t function = function_at(reader, pid, nettrace_number(&stack, 8) - is_return);
        if (function > 0 && !frames_add(frames, (uint32_t)function, reader->input))
            return false;
    }
    frames_reverse(frames);
    return true;
}

static void send_samples(struct reader *reader)
{
    struct sampler sampler = {.trace = reader->trace};
    struct spool_reader samples;
    frame_list frames = {0};
    spool_reader_open(&samples, &reader->samples, trace_scratch(reader->trace));
    for (const int64_t *sample; (sample = spool_next(&samples)) && !trace_failed(reader->trace);) {
        struct text stack = intern_text(&reader->stacks, (uint32_t)sample[SAMPLE_STACK]);
        if (!read_frames(reader, (uint32_t)sample[SAMPLE_PID], stack, &frames))
            break;
        sample_at(&sampler,
                  numbered_thread(reader->trace, sample[SAMPLE_PID], sample[SAMPLE_THREAD]),
                  sample[SAMPLE_TIME], UNKNOWN, (struct sample){&frames, 1, UNKNOWN});
    }
    spool_reader_close(&samples);
    sampler_finish(&sampler);
    free(frames.items);
}

static void read_nettrace(struct input *input, struct trace *trace)
{
    struct reader reader = {.input = input, .trace = trace, .methods = methods_new()};
    struct error fault = {0};
    reader.events = nettrace_new(on_event, &reader);
    for (bool goes_on = true; goes_on;) {
        struct text rest = input_window(input);
        goes_on = nettrace_read(reader.events, &rest, &fault);
        input->at = input->end - rest.size;
        goes_on = goes_on && !nettrace_has_ended(reader.events) && input_more(input);
    }
    methods_end_rundown(reader.methods, true);
    if (!reader.samples.count && failed(&fault))
        error_set(input->error,
                  "byte %lld: is damaged, or of a version after 6; convert it with: dotnet-trace "
                  "convert --format Speedscope FILE",
                  (long long)input_offset(input, input->at));
    else if (!reader.samples.count)
        error_set(input->error, "is a .NET event trace with no samples; record it with the "
                                "provider " SAMPLE_PROVIDER);
    else if (!nettrace_has_ended(reader.events))
        notice_byte(trace, input_offset(input, input->at), "files cut short or damaged");
    int64_t date = nettrace_run(reader.events)->start_date;
    if (date > 0 && date < MAX_TIME / MILLISECOND)
        trace_clock(trace, CLOCK_KIND_EPOCH, date * MILLISECOND);
    listed_symbols_sort(&reader.listed);
    send_samples(&reader);
    listed_symbols_free(&reader.listed);
    spool_free(&reader.samples, trace_scratch(trace));
    nettrace_free(reader.events);
    methods_free(reader.methods);
    intern_free(&reader.stacks);
    map_free(&reader.functions);
    buffer_free(&reader.name);
}

const struct format format_nettrace = {
    .name = "nettrace", .recognise = recognise, .read = read_nettrace};
