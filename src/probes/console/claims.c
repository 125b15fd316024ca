#include "probes/console/claims.h"

#include "probes/abi/logs.h"
#include "probes/core/internal.h"
#include "probes/core/standby.h"
#include "probes/unwind/unwind.h"

#include <errno.h>
#include <string.h>

enum {
    CLAIMED_MOST = 1 << 20, /* more than any buffer holds */
    PINNED_SHARE = 4,
    BLOCK_CLAIMS = 1000,
    LOCK_TRIES = 100000,
    LINE_ROOM = 100, /* for the rest of a line */
};

struct claim_block {
    struct claim_block *next;
    struct claim claims[BLOCK_CLAIMS];
};

/* Guards all claims. It holds the numbers of a process and a thread, so that it is free again after
 * a fork, and a thread that was jumped out of can tell whether it has it. */
static _Atomic uint64_t lock_holder;
static struct claim_block *blocks;
static struct claim *spare_claims;
static struct probe_table by_stream;
/* Claims from before a fork, or before a jump out of this file, are of an earlier generation. */
static uint32_t generation, generation_process;

/* The claim that the next piece of a line may join. Its record has room to spare, since it must not
 * grow while the recorder may be reading it. */
static struct {
    struct claim *claim;
    const struct probe_thread *thread;
    const uint32_t *end; /* of the thread's events */
    uint32_t at, room;
    uint32_t joined; /* the size of the latest piece, unless that was the first */
} open_line;

static void begin_generation(void)
{
    open_line.claim = NULL;
    blocks = NULL;
    spare_claims = NULL;
    generation_process = probe.number;
    generation++;
}

static uint64_t holder_for(const struct probe_thread *thread)
{
    return (uint64_t)probe.number << 32 | thread->number;
}

bool claims_lock(const struct probe_thread *thread, struct claims *claims)
{
    if (!claims || thread->is_interruption)
        return false;
    for (int tries = 0;; tries++) {
        uint64_t holder = lock_holder;
        if (!holder && probe_is_alone()) {
            atomic_store_explicit(&lock_holder, holder_for(thread), memory_order_relaxed);
            atomic_signal_fence(memory_order_seq_cst);
            break;
        }
        if (holder >> 32 != probe.number &&
            atomic_compare_exchange_strong(&lock_holder, &holder, holder_for(thread)))
            break;
        if (tries > LOCK_TRIES)
            return false;
        KERNEL(sched_yield);
    }
    if (generation_process != probe.number)
        begin_generation();
    if (claims->generation != generation)
        *claims = (struct claims){.generation = generation};
    return true;
}

void claims_unlock(void)
{
    atomic_store_explicit(&lock_holder, 0, memory_order_release);
}

static struct claim *new_claim(void)
{
    struct claim_block *block = spare_claims ? NULL : probe_map(sizeof *block);
    if (block) {
        block->next = blocks;
        blocks = block;
        spare_claims = block->claims;
        for (size_t i = 1; i < BLOCK_CLAIMS; i++)
            spare_claims[i - 1].next = &spare_claims[i];
    }
    struct claim *claim = spare_claims;
    if (claim)
        spare_claims = claim->next;
    return claim;
}

void claim_recycle(struct claim *claim)
{
    claim->next = spare_claims;
    spare_claims = claim;
}

void claim_unpin(const struct claim *claim)
{
    if (claim->chunk)
        probe_add(&claim->chunk->pins, -1U);
}

/* The lists cannot be trusted, so all are dropped, and their bytes fall to whoever writes them.
 * Their chunks stay pinned, since it is not known which were let go. */
static void recover(const struct probe_thread *thread)
{
    if (lock_holder != holder_for(thread))
        return;
    for (struct claim_block *block = blocks; block; block = block->next)
        for (struct claim *claim = block->claims; claim < block->claims + BLOCK_CLAIMS; claim++)
            if (claim->is_listed && !claim->taken && claim->record->state == OUTPUT_BUFFERED)
                claim->record->state = OUTPUT_WITHDRAWN;
    begin_generation();
    claims_unlock();
}

PROBE_CONSTRUCTOR static void start(void)
{
    static struct recovery recovery = {.let_go = recover};
    recovery_add(&recovery);
}

static void produce(struct probe_thread *thread, struct claim *claim, const char *bytes,
                    size_t size, size_t room)
{
    probe_moment(thread);
    unwind_moment(thread);
    struct raw_output *record = probe_reserve(thread, sizeof *record + room);
    record->written = (uint32_t)size;
    record->state = OUTPUT_WITHDRAWN;
    memcpy(record->bytes, bytes, size);
    probe_commit(thread, RAW_OUTPUT, sizeof *record + room);
    *claim = (struct claim){.size = (uint32_t)size};
    if (thread->chunk == thread->scratch)
        return;
    probe_add(&thread->chunk->pins, 1);
    claim->chunk = thread->chunk;
    claim->record = record;
}

void claim_produce(struct probe_thread *thread, struct claim *claim, const char *bytes, size_t size)
{
    produce(thread, claim, bytes, size, size);
}

static void remove_claim(struct claims *claims, struct claim *before, struct claim *claim)
{
    if (claim == open_line.claim)
        open_line.claim = NULL;
    *(before ? &before->next : &claims->first) = claim->next;
    if (claims->last == claim)
        claims->last = before;
    claims->size -= claim->size - claim->taken;
    claim->is_listed = false;
}

static void withdraw(struct claims *claims, size_t kept)
{
    for (struct claim *claim; (claim = claims->first) && claims->size > kept;
         claim_recycle(claim)) {
        remove_claim(claims, NULL, claim);
        if (claim->record && !claim->taken)
            claim->record->state = OUTPUT_WITHDRAWN;
        claim_unpin(claim);
    }
}

/* A claim pins its chunk. Where no more can be had, the oldest claims give theirs up. */
static void spare_chunks(struct claims *claims)
{
    static atomic_flag has_told = ATOMIC_FLAG_INIT;
    uint32_t most = pool_limit(&probe_pool) / PINNED_SHARE, pinned = 0;
    for (const struct claim *claim = claims->first; most && claim; claim = claim->next)
        pinned += !claim->next || claim->next->chunk != claim->chunk;
    if (pinned <= most)
        return;
    withdraw(claims, claims->size / 2);
    if (!atomic_flag_test_and_set(&has_told))
        probe_notice(
            "programs with output that fell to the call that flushed it, for want of memory",
            program_invocation_short_name);
}

void console_withdraw(struct probe_thread *thread, struct claims *claims, size_t kept)
{
    if (claims->size > kept && claims_lock(thread, claims)) {
        withdraw(claims, kept);
        claims_unlock();
    }
}

static void list_claim(struct claims *claims, struct claim *claim, enum raw_output_state state)
{
    if (!claim->record) {
        claim_recycle(claim);
        return;
    }
    claim->record->stream = (uint16_t)claims->stream;
    *(claims->last ? &claims->last->next : &claims->first) = claim;
    claims->last = claim;
    claims->size += claim->size;
    claim->is_listed = true;
    claim->record->state = state;
}

static uint32_t standing_at(const struct probe_thread *thread)
{
    return thread->stack.top->state ? probe_position(thread) : thread->stack.top->from;
}

/* Only the timeline says that the call is the same, by having no event since. */
static bool may_join(const struct probe_thread *thread)
{
    return probe_depth(thread) && timeline_is_on(thread) && !(thread->detours & DETOUR_BEHIND) &&
           !standby_is_stale(thread);
}

static bool is_line_open(const struct probe_thread *thread, const struct claims *claims)
{
    return open_line.claim && open_line.claim == claims->last && open_line.thread == thread &&
           open_line.claim->chunk == thread->chunk && open_line.end == thread->at;
}

static bool may_be_kept(const struct claims *claims, const char *bytes, size_t size)
{
    return (uint32_t)claims->stream < RAW_FIRST_LOG || log_may_be_text(bytes, size);
}

/* Half the pieces only part or end the others, and are not worth a look at the clock. */
static bool is_late(const struct probe_thread *thread, const char *bytes, size_t size)
{
    bool is_blank = size == 1 && (*bytes == ' ' || *bytes == '\n');
    return !is_blank && probe_time() - thread->time >= JOINING_TICKS;
}

static bool join_line(const struct probe_thread *thread, struct claims *claims, const char *bytes,
                      size_t size)
{
    struct claim *claim = open_line.claim;
    if (!is_line_open(thread, claims) || size > open_line.room - claim->size ||
        claim->record->bytes[claim->size - 1] == '\n' || memchr(bytes, '\n', size - 1) ||
        !may_be_kept(claims, bytes, size) || is_late(thread, bytes, size) ||
        standing_at(thread) != open_line.at)
        return false;
    memcpy(claim->record->bytes + claim->size, bytes, size);
    atomic_thread_fence(memory_order_release);
    claim->record->written = claim->size += open_line.joined = (uint32_t)size;
    claims->size += size;
    return true;
}

static void begin_line(struct probe_thread *thread, struct claim *claim, const char *bytes,
                       size_t size)
{
    produce(thread, claim, bytes, size, size + LINE_ROOM);
    open_line = (__typeof__(open_line)){
        claim->record ? claim : NULL, thread, thread->at, standing_at(thread),
        (uint32_t)size + LINE_ROOM,   0};
}

static void add_new_claims(struct probe_thread *thread, struct claims *claims, int descriptor,
                           enum stream stream, enum raw_output_state state, const char *bytes,
                           size_t size, bool is_piece)
{
    /* Reading the clock is a large part of the cost, so the first claim's time serves if it can. */
    uint64_t began = claims->first ? 0 : probe_time();
    open_line.claim = NULL;
    withdraw(claims, CLAIMED_MOST);
    if (claims->last && claims->last->chunk != thread->chunk)
        spare_chunks(claims);
    if (!claims->first)
        claims->stream = stream ? stream : console_stream(descriptor);
    if (!claims->stream || !may_be_kept(claims, bytes, size))
        size = 0;
    for (struct claim *claim; size && (claim = new_claim());) {
        if (is_piece && size + LINE_ROOM <= PIECE_MOST && bytes[size - 1] != '\n')
            begin_line(thread, claim, bytes, size);
        else
            claim_produce(thread, claim, bytes, size < PIECE_MOST ? size : PIECE_MOST);
        bytes += claim->size;
        size -= claim->size;
        began = began ? began : thread->time;
        list_claim(claims, claim, state);
    }
    /* Only a call has its time compensated. */
    uint64_t now = probe_depth(thread) ? probe_time() : 0;
    if (began && now > began)
        probe_spent(thread, now - began);
}

/* With no `stream`, it is the one that the descriptor leads to. */
static void add_claims(struct probe_thread *thread, struct claims *claims, int descriptor,
                       enum stream stream, enum raw_output_state state, const char *bytes,
                       size_t size, bool is_piece)
{
    /* So much will not wait in a buffer. */
    if (!size || size > CLAIMED_MOST / 2 || probe_state(thread) & RAW_STOPPED)
        return;
    int saved = errno;
    if (claims_lock(thread, claims)) {
        if (!is_piece || !join_line(thread, claims, bytes, size))
            add_new_claims(thread, claims, descriptor, stream, state, bytes, size, is_piece);
        claims_unlock();
    }
    errno = saved;
}

void console_claim(struct probe_thread *thread, struct claims *claims, int descriptor,
                   const char *bytes, size_t size)
{
    add_claims(thread, claims, descriptor, 0, OUTPUT_BUFFERED, bytes, size, false);
}

void console_claim_piece(struct probe_thread *thread, struct claims *claims, int descriptor,
                         const char *bytes, size_t size)
{
    /* An empty buffer may be none at all, and then the room would be wasted. */
    add_claims(thread, claims, descriptor, 0, OUTPUT_BUFFERED, bytes, size,
               claims->first && may_join(thread));
}

void console_part_piece(struct probe_thread *thread, struct claims *claims)
{
    if (!open_line.claim || !claims_lock(thread, claims))
        return;
    struct claim *line = open_line.claim;
    struct claim *claim = is_line_open(thread, claims) && open_line.joined ? new_claim() : NULL;
    open_line.claim = NULL;
    if (claim) {
        line->record->written = line->size -= open_line.joined;
        claims->size -= open_line.joined;
        claim_produce(thread, claim, line->record->bytes + line->size, open_line.joined);
        list_claim(claims, claim, OUTPUT_BUFFERED);
    }
    claims_unlock();
}

struct claims *console_claims_of(enum stream stream)
{
    return (struct claims *)probe_table_get(&by_stream, stream);
}

void console_claim_for(struct probe_thread *thread, enum stream stream, bool is_certain,
                       const char *bytes, size_t size)
{
    if (!console_claims_of(stream)) {
        struct probe_shelter shelter;
        probe_lock(&shelter);
        if (!console_claims_of(stream))
            probe_table_put(&by_stream, stream, (uintptr_t)probe_keep(sizeof(struct claims)));
        probe_unlock(&shelter);
    }
    add_claims(thread, console_claims_of(stream), -1, stream,
               is_certain ? OUTPUT_BUFFERED : OUTPUT_WITHDRAWN, bytes, size, false);
}

static bool begins_with(const struct claim *claim, const char *bytes, size_t size)
{
    size_t left = claim->size - claim->taken;
    return !memcmp(claim->record->bytes + claim->taken, bytes, left < size ? left : size);
}

struct claim *claims_take(struct claims *claims, struct claim **before, const char *bytes,
                          size_t size)
{
    struct claim *claim = *before ? (*before)->next : claims->first;
    if (!claim || !begins_with(claim, bytes, size))
        for (*before = NULL, claim = claims->first; claim && !begins_with(claim, bytes, size);)
            claim = (*before = claim)->next;
    if (claim)
        remove_claim(claims, *before, claim);
    return claim;
}

void claims_put_back(struct claims *claims, struct claim *before, struct claim *claim)
{
    struct claim **link = before ? &before->next : &claims->first;
    claim->next = *link;
    *link = claim;
    if (!claim->next)
        claims->last = claim;
    claims->size += claim->size - claim->taken;
    claim->is_listed = true;
}
