/* The probe's core, built as the rest of the program is, and so under the sanitizers too. */
#include "tests/support/unit.h"

#include "base/memory.h"
#include "probes/abi/words.h"
#include "probes/core/internal.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SEGMENTS = 64,
    POOL_OFFSET = 1 << 18,
    DEEPEST = 300,
};

static void join_new_pool(void)
{
    char variable[64];
    int file = memfd_create("pool", 0);
    ck_assert(!ftruncate(file, POOL_OFFSET + SEGMENTS * POOL_SEGMENT_SIZE));
    struct raw_control *control =
        mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    memcpy(control->magic, RAW_MAGIC, sizeof RAW_MAGIC);
    control->pool.offset = POOL_OFFSET;
    control->pool.segments = SEGMENTS;
    snprintf(variable, sizeof variable, "/proc/self/fd/%d", file);
    ck_assert(process_attach(variable));
}

struct calls {
    ARRAY(uint32_t) entered; /* each function, and then its depth */
    uint32_t depth;
};

static void enter(struct calls *calls, uint32_t function)
{
    *ARRAY_ADD(calls->entered) = function;
    *ARRAY_ADD(calls->entered) = calls->depth++;
}

static void read_chunk(const struct raw_chunk *chunk, struct calls *calls)
{
    const uint32_t *at = (const uint32_t *)(chunk + 1), *end = at + POOL_CHUNK_ROOM / 4;
    for (struct record record; at < end && *at;) {
        if ((*at & 3) == WORD_ENTER) {
            enter(calls, *at++ >> 2 & 0xffff);
        } else if ((*at & 3) == WORD_LEAVE) {
            calls->depth--;
            at++;
        } else {
            ck_assert((at = record_at(at, end, &record)));
            if (record.type == RAW_ENTER)
                enter(calls, PAYLOAD_AS(struct raw_enter, record.payload).function);
            if (record.type == RAW_CUT_BACK)
                calls->depth = PAYLOAD_AS(struct raw_cut_back, record.payload).depth;
        }
    }
}

static uintptr_t place_at(uint32_t depth)
{
    return (uintptr_t)16 * (DEEPEST + 1 - depth);
}

START_TEST(the_log_says_what_was_called)
{
    static const char payload[RAW_MOST_PAYLOAD];
    struct calls made = {0}, read = {0};
    uint64_t seed = 1;
    join_new_pool();
    for (int step = 0; step < 200000; step++) {
        struct probe_thread *thread = probe_begin();
        uint64_t choice = random_below(&seed, 2000);
        if (choice == 0) {
            made.depth = (uint32_t)random_below(&seed, made.depth + 1);
            thread_recover(thread, place_at(made.depth) + 1);
        } else if (choice < 10) {
            probe_record(thread, RAW_INSTANT, payload, random_below(&seed, sizeof payload));
        } else if (made.depth == DEEPEST || (made.depth && choice < 950)) {
            probe_leave(thread);
            made.depth--;
        } else {
            uint32_t number = 1 + (uint32_t)random_below(&seed, 70000);
            probe_enter_placed(thread, number << FUNCTION_SHIFT | FUNCTION_TRACED, number,
                               place_at(made.depth));
            enter(&made, number);
        }
        probe_end(thread);
    }
    ck_assert_uint_eq(probe_depth(probe_current), made.depth);
    for (uint32_t slot = 0, index = 0; slot < SEGMENTS * POOL_SEGMENT_CHUNKS; slot++) {
        const struct raw_chunk *chunk = pool_chunk(&probe_pool, slot);
        if (chunk->kind == CHUNK_EVENTS) {
            ck_assert_uint_eq(chunk->index, index++);
            read_chunk(chunk, &read);
        }
    }
    ck_assert_uint_eq(read.depth, made.depth);
    ck_assert_uint_eq(read.entered.count, made.entered.count);
    ck_assert_mem_eq(read.entered.items, made.entered.items, made.entered.count * sizeof(uint32_t));
    free(made.entered.items);
    free(read.entered.items);
}

START_TEST(totals_count_each_path)
{
    uint64_t seed = 2, calls = 0;
    join_new_pool();
    probe.options |= RAW_OPTION_NO_TIMELINE;
    struct probe_thread *thread = probe_begin();
    for (int step = 0; step < 100000; step++) {
        if (probe_depth(thread) > random_below(&seed, 12)) {
            probe_leave(thread);
            continue;
        }
        uint32_t number = 1 + (uint32_t)random_below(&seed, 5);
        probe_enter(thread, number << FUNCTION_SHIFT | FUNCTION_TRACED, number);
        calls++;
    }
    probe_end(thread);
    probe_finish_thread();
    for (uint32_t slot = 0; slot < SEGMENTS * POOL_SEGMENT_CHUNKS; slot++) {
        const struct raw_chunk *chunk = pool_chunk(&probe_pool, slot);
        const struct raw_node *nodes = (const struct raw_node *)(chunk + 1);
        for (size_t i = 0; chunk->kind == CHUNK_NODES && i < POOL_CHUNK_ROOM / sizeof *nodes; i++)
            calls -= nodes[i].calls;
        ck_assert(!chunk->pins);
    }
    ck_assert_uint_eq(calls, 0);
}

START_TEST(a_table_keeps_and_forgets)
{
    static struct probe_table table;
    for (uintptr_t key = 1; key <= 20000; key++)
        probe_table_put(&table, key * 8, key);
    probe_table_forget(&table, 800, 1600);
    for (uintptr_t key = 1; key <= 20001; key++)
        if (probe_table_get(&table, key * 8) !=
            ((key >= 100 && key < 200) || key > 20000 ? 0 : key))
            ck_abort_msg("key %lu", (unsigned long)key);
}

static struct sock_filter random_step(uint64_t *seed, uint8_t steps_left)
{
    static const uint16_t operations[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_OR, BPF_AND, BPF_XOR};
    static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    uint16_t source = random_below(seed, 2) ? BPF_X : BPF_K;
    uint32_t small = (uint32_t)random_below(seed, 7) + 1;
    switch (random_below(seed, 7)) {
    case 0:
        return (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16 + small % 6 * 8);
    case 1:
        return (struct sock_filter)BPF_STMT(BPF_MISC | (source ? BPF_TAX : BPF_TXA), 0);
    case 2:
        return (struct sock_filter)BPF_STMT(BPF_ALU | (source ? BPF_RSH : BPF_DIV) | BPF_K, small);
    case 3:
        return (struct sock_filter)BPF_STMT(source ? BPF_ST : BPF_LDX | BPF_MEM, 0);
    case 4:
        return (struct sock_filter)BPF_STMT(BPF_ALU | operations[random_below(seed, 6)] | source,
                                            small);
    default:
        return (struct sock_filter)BPF_JUMP(BPF_JMP | tests[random_below(seed, 4)] | source, small,
                                            (uint8_t)random_below(seed, steps_left),
                                            (uint8_t)random_below(seed, steps_left));
    }
}

/* Gives how many of its verdicts differ from the kernel's. */
static int try_filter(uint64_t seed)
{
    struct sock_filter code[16] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 13),
        BPF_STMT(BPF_ST, 0), [14] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EIO),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    for (uint8_t i = 3; i < 14; i++)
        code[i] = random_step(&seed, 15 - i);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){16, code}))
        return 100;
    seccomp_obey(seccomp_with(code, 16));
    int wrong = 0;
    for (int i = 0; i < 50; i++) {
        kernel_request request = {SYS_getppid};
        for (int j = 1; j <= 6; j++)
            request[j] = (long)random_below(&seed, 9);
        wrong += kernel_allows(request) != (kernel_call_unchecked(request) >= 0);
    }
    return wrong;
}

START_TEST(filters_are_run_as_the_kernel_runs_them)
{
    join_new_pool();
    for (uint64_t seed = 1; seed <= 100; seed++) {
        int status;
        pid_t child = fork();
        if (!child)
            _exit(try_filter(seed));
        ck_assert(waitpid(child, &status, 0) == child);
        ck_assert_msg(!status, "seed %d: status %x", (int)seed, status);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_log_says_what_was_called);
    tcase_add_test(tests, totals_count_each_path);
    tcase_add_test(tests, a_table_keeps_and_forgets);
    tcase_add_test(tests, filters_are_run_as_the_kernel_runs_them);
}
