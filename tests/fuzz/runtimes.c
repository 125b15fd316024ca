/* What a running process answers when it is asked for its stacks. */
#include "tests/fuzz/fuzz.h"

#include "attach/languages/dotnet/nettrace.h"
#include "attach/languages/java/thread_dump.h"
#include "probes/abi/dotnet_names.h"

#include <assert.h>
#include <stdio.h>

static void hash_event(void *context, const struct nettrace_event *event)
{
    uint64_t *hash = context;
    struct buffer string = {0};
    struct text payload = event->payload;
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s", nettrace_string(&payload, &string));
    restore_type_name(string.data, event->id & 1);
    *hash = *hash * 31 + text_hash(text_of(restore_method_name(name))) + text_hash(payload) +
            text_hash(event->stack) + text_hash(text_of(event->provider)) + event->thread;
    buffer_free(&string);
}

static uint64_t read_in_pieces(struct text input, size_t piece)
{
    uint64_t hash = 0;
    struct nettrace *trace = nettrace_new(hash_event, &hash);
    struct text given = {input.data, 0};
    for (size_t end = 0, size; end < input.size; end += size) {
        size = MIN(piece, input.size - end);
        given = text_between(input.data + end - given.size, input.data + end + size);
        if (!nettrace_read(trace, &given, &(struct error){0}))
            break;
    }
    nettrace_free(trace);
    return hash;
}

static void fuzz_nettrace(struct text input)
{
    if (read_in_pieces(input, input.size) != read_in_pieces(input, 7))
        abort();
}

static void fuzz_thread_dump(struct text input)
{
    struct thread_dump dump = {0};
    thread_dump_read(&dump, input);
    for (size_t i = 0; i < dump.threads.count; i++) {
        const struct dumped_thread *thread = &dump.threads.items[i];
        assert(thread->first_frame + thread->frame_count <= dump.frames.count);
        assert(!thread->holder ||
               (size_t)(thread->holder - dump.threads.items) < dump.threads.count);
        text_hash(thread->name);
        text_hash(thread->class);
    }
    for (size_t i = 0; i < dump.frames.count; i++)
        text_hash(dump.frames.items[i].source);
    thread_dump_free(&dump);
}

const struct target runtime_targets[] = {
    {"event_pipe", fuzz_nettrace}, {"thread_dump", fuzz_thread_dump}, {0}};
