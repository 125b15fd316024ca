// Does all that a replaced return address could upset, and prints what came of it.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <execinfo.h>
#include <immintrin.h>
#include <initializer_list>
#include <pthread.h>
#include <stdexcept>
#include <ucontext.h>
#include <unistd.h>

#define CALLED extern "C" __attribute__((noinline, weak))
#define AFTER() __asm__ volatile("" ::: "memory")

struct Guard {
    const char *name;
    __attribute__((noinline)) ~Guard() { printf("released %s\n", name); }
};

CALLED int thrower(int n) { if (n) throw std::runtime_error("out of stock"); return 0; }
CALLED int passes(int n) { return thrower(n); }
CALLED int guarded(int n) { Guard guard{"in a throw"}; return passes(n) + 1; }
CALLED void rethrows() { try { guarded(1); } catch (...) { throw; } }
CALLED int catches(int n)
{
    try { rethrows(); } catch (const std::exception &e) { printf("caught %s %d\n", e.what(), n); }
    return n;
}

static jmp_buf target;
CALLED void jumps(int depth) { if (!depth) longjmp(target, 1); jumps(depth - 1); AFTER(); }
CALLED int lands() { if (!setjmp(target)) jumps(3); return 4; }

static sigjmp_buf out_of_handler;
CALLED int in_handler(int n) { return n + 1; }
CALLED void handler(int n) { printf("signal %d\n", in_handler(n)); if (n == SIGUSR2) siglongjmp(out_of_handler, 1); }
CALLED void raises(int n) { raise(n); AFTER(); }
CALLED int signals()
{
    char own[1 << 16];
    stack_t stack = {own, 0, sizeof own};
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_ONSTACK;
    sigaltstack(&stack, nullptr);
    sigaction(SIGUSR1, &action, nullptr);
    sigaction(SIGUSR2, &action, nullptr);
    raises(SIGUSR1);
    if (!sigsetjmp(out_of_handler, 1))
        raises(SIGUSR2);
    stack.ss_flags = SS_DISABLE;
    return sigaltstack(&stack, nullptr);
}

CALLED bool is_odd(int n);
CALLED bool is_even(int n) { return n ? is_odd(n - 1) : true; }
CALLED bool is_odd(int n) { return n ? is_even(n - 1) : false; }

CALLED void quits() { pthread_exit((void *)7); }
CALLED void *exits(void *) { Guard guard{"in pthread_exit"}; quits(); return nullptr; }
CALLED void waits() { for (;;) pause(); }
CALLED void *is_cancelled(void *) { Guard guard{"in pthread_cancel"}; waits(); return nullptr; }

CALLED void traces(int depth)
{
    void *frames[64];
    Dl_info found;
    if (depth)
        traces(depth - 1);
    for (int most : {3, 64})
        for (int i = 0, count = depth ? 0 : backtrace(frames, most); i < count; i++)
            if (dladdr(frames[i], &found))
                printf("frame %tx\n", (char *)frames[i] - (char *)found.dli_fbase);
    AFTER();
}

CALLED __attribute__((target("avx"))) __m256d wide(__m256d a, const char *note, __m256d b)
{
    __asm__ volatile("" : : "r"(note));
    return a * b;
}

CALLED __attribute__((target("avx"))) void vectors()
{
    __m256d sum = {1, 2, 3, 4};
    // Enough calls for the probe to take its slow paths too.
    for (int i = 0; i < 2000; i++)
        sum += wide(__m256d{1, 2, 3, 4.0 + i}, "a string of more than thirty-two bytes", __m256d{5, 6, 7, 8});
    printf("%g %g %g %g\n", sum[0], sum[1], sum[2], sum[3]);
}

// gcc keeps the caller's values in whichever registers this leaves alone.
static __attribute__((noinline)) int leaf(int n) { return n * 3 + 1; }
CALLED double crowded(long a, long b, long c, long d, long e, double f, double g, long double h)
{
    for (int i = 0; i < 50; i++) {
        a += leaf(i) + b * c; b ^= d + e; c += a; d -= b; e += c; f += g; g *= 1.5;
    }
    return (double)(a + b + c + d + e) + f + g + (double)h;
}

static ucontext_t outer, inner;
CALLED int yields(int n) { swapcontext(&inner, &outer); return n; }
CALLED void coroutine() { printf("resumed %d\n", yields(5)); }
CALLED void switches()
{
    static char stack[1 << 16];
    getcontext(&inner);
    inner.uc_stack = {stack, 0, sizeof stack};
    inner.uc_link = &outer;
    makecontext(&inner, coroutine, 0);
    swapcontext(&outer, &inner);
    swapcontext(&outer, &inner);
}

int main(int count, char **)
{
    catches(3);
    printf("%d\n", lands());
    printf("%d\n", signals());
    printf("%d\n", is_even(1001));
    for (auto routine : {exits, is_cancelled}) {
        pthread_t thread;
        void *result;
        if (count > 1)
            break;
        pthread_create(&thread, nullptr, routine, nullptr);
        if (routine == is_cancelled)
            pthread_cancel(thread);
        pthread_join(thread, &result);
        printf("%p\n", result);
    }
    traces(2);
    if (__builtin_cpu_supports("avx"))
        vectors();
    printf("%g\n", crowded(1, 2, 3, 4, 5, 6, 7, 8));
    switches();
}
