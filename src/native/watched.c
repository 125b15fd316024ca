/* Writes the recording that a probe would have. */
#include "native/watched.h"

#include "base/map.h"
#include "base/memory.h"
#include "native/chunk_writer.h"
#include "native/watched_signals.h"
#include "native/watched_streams.h"
#include "native/watched_system.h"
#include "probes/abi/logs.h"
#include "probes/abi/words.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PIECE_MOST = RAW_MOST_PAYLOAD - sizeof(struct raw_output)
};

/* The entry for a process's first thread stands for the process too. */
struct writer {
    struct chunk_writer chunks;
    struct watched_stack *stack;
};

struct watched {
    struct pool *pool;
    struct symbols *symbols;
    struct watched_system *system;
    stack_finder *stack_of; /* or NULL */
    void *context;
    struct watched_signals *signals;
    struct map writers; /* by thread */
    struct watched_streams streams;
};

/* One system call's output. */
struct output {
    struct writer *writer;
    uint32_t stream;
    struct text stack;
};

struct watched *watched_new(struct pool *pool)
{
    struct watched *watched = xcalloc(1, sizeof *watched);
    *watched = (struct watched){pool, .symbols = symbols_new()};
    watched->system = watched_system_new(watched, pool);
    watched->signals = watched_signals_new(watched, pool);
    return watched;
}

struct watched *watched_new_attached(struct pool *pool, stack_finder *stack_of, void *context)
{
    struct watched *watched = watched_new(pool);
    watched->stack_of = stack_of;
    watched->context = context;
    return watched;
}

size_t watched_read(pid_t tid, uint64_t address, void *to, size_t size)
{
    ssize_t count = process_vm_readv(tid, &(struct iovec){to, size}, 1,
                                     &(struct iovec){(void *)(uintptr_t)address, size}, 1, 0);
    return (size_t)MAX(count, 0);
}

static void read_file(pid_t tid, const char *name, char *text, size_t room)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(file, text, room - 1);
    text[MAX(size, 0)] = '\0';
    close(file);
}

uint64_t watched_field(pid_t tid, const char *file, const char *label, int base)
{
    char text[BUFSIZ];
    read_file(tid, file, text, sizeof text);
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

void watched_name(pid_t tid, char name[WATCHED_NAME_SIZE])
{
    read_file(tid, "comm", name, WATCHED_NAME_SIZE);
    name[strcspn(name, "\n")] = '\0';
}

static struct writer *find_writer(const struct watched *watched, pid_t tid)
{
    return (struct writer *)(intptr_t)map_get(&watched->writers, (uint64_t)tid);
}

static struct writer *writer_of(struct watched *watched, pid_t tid)
{
    struct raw_control *control = watched->pool->control;
    struct writer *writer = find_writer(watched, tid);
    if (writer)
        return writer;
    pid_t pid = (pid_t)watched_field(tid, "status", "Tgid:", 10);
    char name[WATCHED_NAME_SIZE];
    watched_name(tid, name);
    writer = xcalloc(1, sizeof *writer);
    writer->chunks.next = (struct raw_chunk){
        .kind = CHUNK_EVENTS, .thread = ++control->threads, .pid = pid ? pid : tid, .tid = tid};
    if (writer->chunks.next.pid != tid) {
        writer->chunks.next.process = writer_of(watched, pid)->chunks.next.process;
    } else {
        const struct writer *parent =
            find_writer(watched, (pid_t)watched_field(tid, "status", "PPid:", 10));
        uint64_t forker = parent ? parent->chunks.next.process : 0;
        writer->chunks.next.process = ++control->processes;
        if (!watched->stack_of)
            writer->stack = watched_stack_new(watched->pool, watched->symbols, tid);
        recorder_note(watched->pool,
                      (struct raw_note){.kind = NOTE_PROCESS,
                                        .id = writer->chunks.next.process,
                                        .extra = LIFE_BY_PID,
                                        .a = forker << 32 | (uint32_t)tid,
                                        .b = raw_fine_time(control->options)},
                      name, NULL);
    }
    *map_at(&watched->writers, (uint64_t)tid) = (int64_t)(intptr_t)writer;
    return writer;
}

pid_t watched_process(struct watched *watched, pid_t tid)
{
    return writer_of(watched, tid)->chunks.next.pid;
}

struct raw_chunk watched_identify(struct watched *watched, pid_t tid)
{
    return writer_of(watched, tid)->chunks.next;
}

bool watched_knows(const struct watched *watched, pid_t tid)
{
    return find_writer(watched, tid);
}

void watched_forget(struct watched *watched, pid_t tid)
{
    watched_signals_forget(watched->signals, tid);
    watched_system_forget(watched->system, tid);
    struct writer *writer = find_writer(watched, tid);
    if (!writer)
        return;
    chunk_writer_close(&writer->chunks, watched->pool);
    if (writer->stack)
        watched_stack_free(writer->stack);
    free(writer);
    map_remove(&watched->writers, (uint64_t)tid);
}

static struct text stack_of(struct watched *watched, pid_t tid, bool is_whole)
{
    if (watched->stack_of)
        return watched->stack_of(watched->context, tid, is_whole);
    struct watched_stack *stack = writer_of(watched, watched_process(watched, tid))->stack;
    return stack ? watched_stack_of(stack, tid, is_whole) : NO_TEXT;
}

struct text watched_stack(struct watched *watched, pid_t tid)
{
    return stack_of(watched, tid, false);
}

/* There is no function where a bad pointer leads, so the thread is put back in its caller. */
struct text watched_whole_stack(struct watched *watched, pid_t tid, bool is_bad_call)
{
    struct place place;
    uint64_t back;
    if (!is_bad_call || !place_get(tid, &place) ||
        watched_read(tid, place.stack, &back, sizeof back) != sizeof back)
        return stack_of(watched, tid, true);
    place_set(tid, (struct place){back - 1, place.stack + sizeof back});
    struct text stack = stack_of(watched, tid, true);
    place_set(tid, place);
    return stack;
}

void watched_add_seen(struct watched *watched, pid_t tid, struct text stack, enum raw_record type,
                      struct text payload)
{
    chunk_writer_add(&writer_of(watched, tid)->chunks, watched->pool,
                     raw_fine_time(watched->pool->control->options), stack,
                     (struct record){type, payload});
}

void watched_take_signal(struct watched *watched, pid_t tid)
{
    watched_signals_take(watched->signals, tid);
}

void *watched_add(struct watched *watched, pid_t tid, enum raw_record type, struct text payload,
                  struct raw_chunk **chunk)
{
    struct writer *writer = writer_of(watched, tid);
    uint64_t now = raw_fine_time(watched->pool->control->options);
    void *place = chunk_writer_add(&writer->chunks, watched->pool, now, watched_stack(watched, tid),
                                   (struct record){type, payload});
    if (chunk)
        *chunk = writer->chunks.filling;
    return place;
}

/* With no `bytes`, only their number is known. */
static void record_piece(struct watched *watched, const struct output *output, const char *bytes,
                         size_t size)
{
    struct raw_control *control = watched->pool->control;
    enum log_bytes found =
        bytes ? log_judge(watched->pool, POOL_RECORDER, output->stream, bytes, size) : LOG_BINARY;
    if (found == LOG_DATA)
        return;
    bytes = found == LOG_TEXT ? bytes : NULL;
    uint64_t now = raw_fine_time(control->options);
    struct raw_output head = {now, (uint32_t)size, (uint16_t)output->stream,
                              bytes ? OUTPUT_WRITTEN : OUTPUT_MISSING};
    char payload[RAW_MOST_PAYLOAD];
    size = bytes ? size : 0;
    memcpy(payload, &head, sizeof head);
    memcpy(payload + sizeof head, bytes ? bytes : "", size);
    raw_count_output(control, output->stream, head.written);
    chunk_writer_add(&output->writer->chunks, watched->pool, now, output->stack,
                     (struct record){RAW_OUTPUT, {payload, sizeof head + size}});
}

static void record_memory(struct watched *watched, const struct output *output, uint64_t address,
                          size_t left)
{
    char bytes[PIECE_MOST];
    for (size_t size; (size = MIN(left, sizeof bytes)); left -= size, address += size)
        record_piece(watched, output,
                     watched_read(output->writer->chunks.next.tid, address, bytes, size) == size
                         ? bytes
                         : NULL,
                     size);
}

static void record_vector(struct watched *watched, const struct output *output, uint64_t address,
                          size_t left)
{
    for (struct iovec part; left; left -= MIN(part.iov_len, left), address += sizeof part) {
        if (watched_read(output->writer->chunks.next.tid, address, &part, sizeof part) !=
            sizeof part)
            part = (struct iovec){NULL, left};
        record_memory(watched, output, (uintptr_t)part.iov_base, MIN(part.iov_len, left));
    }
}

/* The kernel copied these itself, so they are read again if they came from a file. */
static void record_copy(struct watched *watched, const struct output *output, int descriptor,
                        uint64_t offset_address, size_t left)
{
    pid_t tid = output->writer->chunks.next.tid;
    char path[64], bytes[PIECE_MOST];
    snprintf(path, sizeof path, "fdinfo/%d", descriptor);
    uint64_t end = watched_field(tid, path, "pos:", 10);
    if (offset_address)
        watched_read(tid, offset_address, &end, sizeof end);
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, descriptor);
    int file =
        !stat(path, &status) && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    for (size_t size; (size = MIN(left, sizeof bytes)); left -= size)
        record_piece(watched, output,
                     pread(file, bytes, size, (off_t)(end - left)) == (ssize_t)size ? bytes : NULL,
                     size);
    close(file);
}

static void take_output(struct watched *watched, pid_t tid, const struct system_call *call)
{
    const struct raw_control *control = watched->pool->control;
    const uint64_t *arguments = call->arguments;
    int64_t number = call->number;
    bool is_plain = number == SYS_write || number == SYS_pwrite64;
    bool is_vector = number == SYS_writev || number == SYS_pwritev || number == SYS_pwritev2;
    bool is_splice = number == SYS_splice || number == SYS_copy_file_range;
    bool is_copy = is_splice || number == SYS_sendfile;
    if (control->state & RAW_STOPPED)
        return;
    struct output output = {0};
    if (call->result > 0 && (is_plain || is_vector || is_copy))
        output.stream = watched_stream(&watched->streams, watched->pool, tid,
                                       (int)arguments[is_splice ? 2 : 0], call->result);
    struct text line = !output.stream && control->options & RAW_OPTION_SYSLOG
                           ? watched_syslog_line(&watched->streams, tid, call)
                           : NO_TEXT;
    if (line.size && !log_ignores_line(watched->pool->control, line.data))
        output.stream = RAW_STREAM_SYSLOG;
    if (!output.stream || (is_copy && !log_takes_copies(control, output.stream)))
        return;
    output.writer = writer_of(watched, tid);
    output.stack = watched_stack(watched, tid);
    if (line.size)
        for (; line.size; line = text_after(line, PIECE_MOST))
            record_piece(watched, &output, line.data, MIN(line.size, PIECE_MOST));
    else if (is_plain)
        record_memory(watched, &output, arguments[1], (size_t)call->result);
    else if (is_vector)
        record_vector(watched, &output, arguments[1], (size_t)call->result);
    else
        record_copy(watched, &output, (int)arguments[!is_splice], arguments[is_splice ? 1 : 2],
                    (size_t)call->result);
}

void watched_take_call(struct watched *watched, pid_t tid, const struct system_call *call)
{
    watched_system_take(watched->system, tid, call);
    watched_signals_take_call(watched->signals, tid, call);
    if (!call->is_starting)
        take_output(watched, tid, call);
}

bool watched_writes_output(struct watched *watched, pid_t tid, const struct system_call *call)
{
    return (call->number == SYS_write || call->number == SYS_pwrite64) && call->arguments[2] &&
           watched_stream(&watched->streams, watched->pool, tid, (int)call->arguments[0], 0);
}

void watched_begin_program(struct watched *watched, pid_t tid)
{
    watched_system_name(watched->system, tid);
}
