#pragma once

/* The first is for a new thread to call, and the second for its maker. */
void sampler_begin_thread(void);
void sampler_saw_thread_made(void);
