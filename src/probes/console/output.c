/* Records each write, and ties its bytes to the claims on them. */
#include "probes/abi/futex.h"
#include "probes/abi/logs.h"
#include "probes/console/claims.h"
#include "probes/core/internal.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum {
    DIRECT_PIECES = 16,
    MISSES_MOST = 8,
    NESTED_MOST = 4, /* writes, each in a signal handler that interrupted the last */
    STREAM_PATIENCE_MS = 250,
};

enum stage {
    STAGE_RECORDING,
    STAGE_WRITING,
    STAGE_SETTLING
};

/* One write. It is recorded before it is made, since whoever reads the bytes may kill the program
 * at once, and corrected afterwards. */
struct sending {
    _Atomic uintptr_t place; /* on the stack, of the call that makes it; 0 if there is none */
    volatile enum stage stage;
    uint32_t process;
    enum stream stream;
    struct claims *claims;
    const struct iovec *parts;
    int part_count;
    size_t recorded;
    uint64_t total; /* of all output before it */
    uint64_t began; /* 0 once its next piece would come straight after another */
    bool holds_stream;
    struct claim *pieces, **end;
    size_t direct_count;
    struct claim direct[DIRECT_PIECES];
};

_Static_assert(NESTED_MOST * sizeof(struct sending) <= PROBE_SENDINGS_SIZE, "they fit");

PROBE_LOCAL struct claims *console_flushing;

static PROBE_LOCAL bool holds_stream;
/* How things stood after the thread's last write. */
static PROBE_LOCAL uint64_t last_order, last_total;

static struct raw_log *log_of(uint32_t stream)
{
    return stream < RAW_FIRST_LOG ? &probe.control->syslog
                                  : &probe.control->logs[stream - RAW_FIRST_LOG];
}

static _Atomic uint64_t *order_of(enum stream stream)
{
    return is_console(stream) ? &probe.control->streams[stream - 1].order : &log_of(stream)->order;
}

static _Atomic uint32_t *lock_of(enum stream stream)
{
    return is_console(stream) ? &probe.control->streams[stream - 1].lock : &log_of(stream)->lock;
}

/* `now` is 0 for a piece that comes straight after the last. */
static void mark_written(const struct claim *claim, enum stream stream, size_t size,
                         enum raw_output_state state, uint64_t now)
{
    _Atomic uint64_t *order = order_of(stream);
    uint64_t least = *order + RAW_ORDER_STEP + (now != 0);
    if (!claim->record)
        return;
    claim->record->order = now > least ? now : least;
    atomic_store_explicit(order, claim->record->order, memory_order_relaxed);
    claim->record->stream = (uint16_t)stream;
    claim->record->written = (uint32_t)size;
    atomic_thread_fence(memory_order_release);
    claim->record->state = state;
}

static void add_piece(struct sending *sending, struct claim *piece, size_t size)
{
    if (piece->taken)
        piece->record->written += (uint32_t)size;
    else
        mark_written(piece, sending->stream, size, OUTPUT_WRITTEN, sending->began);
    sending->began = 0;
    piece->meant = (uint32_t)size;
    piece->next = NULL;
    *sending->end = piece;
    sending->end = &piece->next;
    sending->recorded += size;
}

/* Whether the last bytes on the stream are the start of this claim. */
static bool goes_on(const struct claim *claim, enum stream stream)
{
    return claim->record && claim->record->written == claim->taken &&
           claim->record->order == *order_of(stream);
}

static size_t line_size(const char *bytes, size_t size)
{
    const char *end = memchr(bytes, '\n', size);
    return end ? (size_t)(end + 1 - bytes) : size;
}

/* False once there is no room to remember more. */
static bool record_part(struct probe_thread *thread, struct sending *sending, const char *bytes,
                        size_t left)
{
    struct claims *claims = sending->claims;
    struct claim *before = NULL;
    for (size_t size, misses = 0; left; bytes += size, left -= size) {
        bool matching = claims && claims->first && misses < MISSES_MOST;
        struct claim *claim = matching ? claims_take(claims, &before, bytes, left) : NULL;
        size = claim ? claim->size - claim->taken : matching ? line_size(bytes, left) : left;
        size = size < left ? size : left;
        size = size < PIECE_MOST ? size : PIECE_MOST;
        if (claim && (!claim->taken || goes_on(claim, sending->stream))) {
            add_piece(sending, claim, size);
            continue;
        }
        /* A record has one time of writing, so after other output the rest falls to this call. */
        if (claim && (claim->taken += (uint32_t)size) < claim->size) {
            claims_put_back(claims, before, claim);
        } else if (claim) {
            claim_unpin(claim);
            claim_recycle(claim);
        }
        misses += !claim;
        if (sending->direct_count == DIRECT_PIECES)
            return false;
        struct claim *piece = &sending->direct[sending->direct_count++];
        claim_produce(thread, piece, bytes, size);
        add_piece(sending, piece, size);
    }
    return true;
}

/* A holder that is blocked, stopped or dead is not waited for long. */
static bool lock_stream(enum stream stream)
{
    if (holds_stream)
        return false;
    futex_lock(lock_of(stream), STREAM_PATIENCE_MS);
    return holds_stream = true;
}

static void unlock_stream(enum stream stream)
{
    holds_stream = false;
    futex_unlock(lock_of(stream));
}

static uint64_t total_written(void)
{
    return probe.control->streams[0].size + probe.control->streams[1].size +
           probe.control->log_size;
}

/* Without a buffer, each piece of a line is a write of its own. */
static bool follows_own_write(enum stream stream, uint64_t now)
{
    return *order_of(stream) == last_order && *order_of(STREAM_STDOUT) <= last_order &&
           *order_of(STREAM_STDERR) <= last_order && total_written() == last_total &&
           now - last_order < JOINING_TICKS;
}

static void sending_begin(struct sending *sending, enum stream stream, struct claims *claims,
                          const struct iovec *parts, int part_count)
{
    sending->stream = stream;
    sending->parts = parts;
    sending->part_count = part_count;
    sending->stage = STAGE_RECORDING;
    sending->holds_stream = lock_stream(stream);
    struct probe_thread *thread = probe_begin();
    if (thread) {
        uint64_t began = probe_fine_time();
        sending->total = total_written();
        sending->began = follows_own_write(stream, began) ? 0 : began;
        sending->claims = claims_lock(thread, claims) ? claims : NULL;
        for (int i = 0; i < part_count; i++)
            if (!record_part(thread, sending, parts[i].iov_base, parts[i].iov_len))
                break;
        if (sending->claims)
            claims_unlock();
        probe_spent(thread, probe_fine_time() - began);
        probe_end(thread);
    }
}

/* Corrects the pieces to what was written. What was not is claimed again, for the next try. */
static void settle(struct sending *sending, size_t written, struct claims *claims)
{
    struct claim *before = NULL;
    for (struct claim *piece = sending->pieces, *next; piece; piece = next) {
        bool is_direct = piece >= sending->direct && piece < sending->direct + DIRECT_PIECES;
        uint32_t gone = piece->meant < written ? piece->meant : (uint32_t)written;
        piece->taken += gone;
        written -= gone;
        next = piece->next;
        if (piece->record && !piece->taken)
            piece->record->state = is_direct ? OUTPUT_WITHDRAWN : OUTPUT_BUFFERED;
        if (piece->record)
            piece->record->written = piece->taken ? piece->taken : piece->size;
        if (claims && !is_direct && piece->taken < piece->size) {
            claims_put_back(claims, before, piece);
            before = piece;
            continue;
        }
        claim_unpin(piece);
        if (claims && !is_direct)
            claim_recycle(piece);
    }
}

static void record_sent(struct probe_thread *thread, enum stream stream, const char *bytes,
                        size_t left)
{
    for (size_t size; left; left -= size) {
        size_t most = bytes ? PIECE_MOST : 1 << 30;
        size = left < most ? left : most;
        struct claim piece;
        claim_produce(thread, &piece, bytes ? bytes : "", bytes ? size : 0);
        mark_written(&piece, stream, size, bytes ? OUTPUT_WRITTEN : OUTPUT_MISSING,
                     probe_fine_time());
        claim_unpin(&piece);
        bytes += bytes ? size : 0;
    }
}

static void sending_end(struct sending *sending, ssize_t written)
{
    int saved = errno;
    size_t left = written > 0 ? (size_t)written : 0, skipped = sending->recorded;
    struct probe_thread *thread = sending->stage == STAGE_SETTLING ? NULL : probe_begin();
    sending->stage = STAGE_SETTLING;
    /* A handler may have forked meanwhile. */
    if (thread && sending->process == probe.number) {
        raw_count_output(probe.control, sending->stream, left);
        bool locked = claims_lock(thread, sending->claims);
        settle(sending, left, locked ? sending->claims : NULL);
        if (locked)
            claims_unlock();
        for (int i = 0; i < sending->part_count && left > skipped; i++) {
            size_t size = sending->parts[i].iov_len < left ? sending->parts[i].iov_len : left;
            size_t from = skipped < size ? skipped : size;
            record_sent(thread, sending->stream, (char *)sending->parts[i].iov_base + from,
                        size - from);
            left -= size;
            skipped -= from;
        }
        last_order = *order_of(sending->stream);
        last_total = sending->total + (size_t)(written > 0 ? written : 0);
    }
    if (thread)
        probe_end(thread);
    if (sending->holds_stream)
        unlock_stream(sending->stream);
    sending->holds_stream = false;
    sending->place = 0;
    errno = saved;
}

/* A signal is most often handled as a write returns, so one that was being made is taken as done.
 */
void console_jump(uintptr_t place)
{
    struct sending *sendings = probe_current->sendings;
    for (struct sending *sending = sendings + NESTED_MOST; sending-- > sendings;)
        if (sending->place && !probe_is_above(sending->place, place))
            sending_end(sending, sending->stage == STAGE_WRITING ? (ssize_t)sending->recorded : 0);
}

/* They are too large for the program's stack. NULL if the thread is not recorded. */
static struct sending *new_sending(uintptr_t place)
{
    struct probe_thread *thread = probe_begin();
    if (!thread)
        return NULL;
    probe_end(thread);
    struct sending *sending = probe_current->sendings;
    if (sending->place)
        console_jump(place + 1);
    for (int i = 0; i < NESTED_MOST; i++, sending++) {
        if (sending->place)
            continue;
        sending->stage = STAGE_SETTLING;
        sending->holds_stream = false;
        sending->place = place;
        sending->process = probe.number;
        sending->recorded = sending->direct_count = 0;
        sending->pieces = NULL;
        sending->end = &sending->pieces;
        sending->claims = NULL;
        return sending;
    }
    return NULL;
}

static void cancelled(void *sending)
{
    sending_end(sending, -1);
}

static enum log_bytes judge(enum stream stream, const struct iovec *parts, int count)
{
    enum log_bytes found = LOG_TEXT;
    for (int i = 0; i < count && found == LOG_TEXT; i++)
        if (parts[i].iov_len)
            found =
                log_judge(&probe_pool, probe.number, stream, parts[i].iov_base, parts[i].iov_len);
    return found;
}

ssize_t console_send(enum stream stream, struct claims *claims, const struct iovec *parts,
                     int part_count, bool are_readable, ssize_t (*send)(void *), void *context)
{
    int saved = errno;
    ssize_t written;
    enum log_bytes found = are_readable ? judge(stream, parts, part_count) : LOG_TEXT;
    errno = saved;
    if (found != LOG_TEXT) {
        if ((written = send(context)) > 0 && found == LOG_BINARY)
            console_sent(stream, NULL, (size_t)written);
        return written;
    }
    struct sending *volatile sending = new_sending((uintptr_t)&written);
    if (!sending) {
        if ((written = send(context)) > 0)
            probe.control->unseen_bytes += (uint64_t)written;
        return written;
    }
    sending_begin(sending, stream, claims, parts, are_readable ? part_count : 0);
    sending->part_count = part_count;
    errno = saved;
    pthread_cleanup_push(cancelled, sending);
    sending->stage = STAGE_WRITING;
    written = send(context);
    pthread_cleanup_pop(0);
    sending_end(sending, written);
    return written;
}

void console_sent(enum stream stream, const char *bytes, size_t size)
{
    int saved = errno;
    enum log_bytes found =
        bytes ? judge(stream, &(struct iovec){(void *)bytes, size}, 1) : LOG_BINARY;
    struct probe_thread *thread = found == LOG_DATA ? NULL : probe_begin();
    if (thread) {
        raw_count_output(probe.control, stream, size);
        record_sent(thread, stream, found == LOG_TEXT ? bytes : NULL, size);
        probe_end(thread);
    }
    errno = saved;
}

void console_style(const char *escapes)
{
    size_t size = strnlen(escapes, PIECE_MOST);
    if (!size || console_stream(STDOUT_FILENO) != STREAM_STDOUT)
        return;
    bool holds = lock_stream(STREAM_STDOUT);
    struct probe_thread *thread = probe_begin();
    if (thread) {
        struct claim piece;
        claim_produce(thread, &piece, escapes, size);
        mark_written(&piece, STREAM_STDOUT, size, OUTPUT_STYLE, probe_fine_time());
        claim_unpin(&piece);
        probe_end(thread);
    }
    if (holds)
        unlock_stream(STREAM_STDOUT);
}
