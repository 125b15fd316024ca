#pragma once

#include <stdbool.h>

/* The first is for a new thread to call, and the second for its maker. */
void sampler_begin_thread(void);
void sampler_saw_thread_made(void);
/* From now on the calling thread calls this from a signal handler, many times in each second that
 * it computes. There is one such function. False if the thread can have no timer. */
bool sampler_tick(void (*tick)(void));
