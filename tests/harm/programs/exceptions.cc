// Exceptions through the C library, across threads and in destructors; the last is not caught.
#include "common.h"
#include <exception>

struct Noisy {
    const char *name;
    ~Noisy() { printf("%s ends, with %d in flight\n", name, std::uncaught_exceptions()); }
};

struct Failure : std::exception {
    const char *what() const noexcept override { return puts("asked what"), "failure"; }
};

Noisy global{"global"};
thread_local Noisy own{"thread's"};
static std::exception_ptr carried;

CALLED int compares(const void *, const void *) { Noisy noisy{"comparison"}; throw 7; }
CALLED int fails_once() { static int tries; if (!tries++) throw 1.5; return tries; }
CALLED int initialized() { static int value = fails_once(); return value; }
CALLED void promises() noexcept { fflush(stdout); throw 'c'; }

struct Catches {
    ~Catches() { try { throw 2; } catch (int n) { printf("inner %d\n", n); } }
};

CALLED void *in_thread(void *)
{
    puts(own.name);
    try { Catches catches; throw Failure(); } catch (...) { carried = std::current_exception(); }
    return nullptr;
}

int main()
{
    int numbers[] = {2, 1};
    setrlimit(RLIMIT_CORE, new rlimit{0, 0});
    try { qsort(numbers, 2, sizeof *numbers, compares); } catch (int n) { SHOW(n); }
    try { initialized(); } catch (double) { SHOW(initialized()); }
    pthread_t thread;
    pthread_create(&thread, nullptr, in_thread, nullptr);
    pthread_join(thread, nullptr);
    try { std::rethrow_exception(carried); } catch (const std::exception &e) { puts(e.what()); }
    promises();
}
