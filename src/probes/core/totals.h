/* The commonest case of totals.c, for a runtime whose own calls are so cheap that a further call
 * would show: the callee that was entered last is entered again, and only time is measured. Each
 * gives false, having done nothing, where probe_enter or probe_leave is needed. */
#pragma once

#include "probes/core/probe.h"

static inline __attribute__((always_inline)) bool
totals_are_plain(const struct probe_thread *thread)
{
    return thread->detours == DETOUR_TOTALS && !(probe_state(thread) | thread->counted) &&
           probe.options & RAW_OPTION_COARSE && thread->stack.top->state & FRAME_RECORDED;
}

static inline uint64_t totals_coarse_time(void)
{
    return atomic_load_explicit(&probe.control->coarse_time, memory_order_relaxed) -
           atomic_load_explicit(&probe.control->paused_ticks, memory_order_relaxed);
}

static inline __attribute__((always_inline)) bool
totals_enter_again(struct probe_thread *thread, probe_function function, uintptr_t key)
{
    struct probe_frame *caller = thread->stack.top, *frame = caller + 1;
    if (!totals_are_plain(thread) || caller == thread->stack.last ||
        (function & (FUNCTION_TRACED | FUNCTION_STARTS | FUNCTION_RUNS)) != FUNCTION_TRACED)
        return false;
    struct raw_node *node = caller->node->recent;
    if (!node || node->function != function >> FUNCTION_SHIFT)
        return false;
    node->calls++;
    frame->key = key;
    frame->place = frame->from = 0;
    frame->function = function;
    frame->state = FRAME_SHOWN | FRAME_RECORDED;
    frame->node = node;
    frame->line.own = NULL;
    frame->readings[MEASURE_WALL] = (int64_t)(node->opened = totals_coarse_time());
    frame->readings[MEASURE_COMPENSATED] = thread->counters[MEASURE_COMPENSATED];
    atomic_signal_fence(memory_order_seq_cst);
    thread->stack.top = frame;
    return true;
}

static inline __attribute__((always_inline)) bool totals_leave_plainly(struct probe_thread *thread)
{
    struct probe_frame *frame = thread->stack.top;
    if (!totals_are_plain(thread) || frame->line.own)
        return false;
    struct raw_node *node = frame->node;
    node->opened = 0;
    atomic_signal_fence(memory_order_seq_cst);
    node->amounts[MEASURE_WALL] += (int64_t)totals_coarse_time() - frame->readings[MEASURE_WALL];
    node->amounts[MEASURE_COMPENSATED] +=
        thread->counters[MEASURE_COMPENSATED] - frame->readings[MEASURE_COMPENSATED];
    thread->stack.top = frame - 1;
    return true;
}
