#include "probes/abi/looks.h"

#include "probes/abi/kernel.h"
#include "probes/abi/pool.h"

enum {
    NAP_MS = 50,
    SIGNAL_PATIENCE_MS = 1000,
    READER_PATIENCE_MS = 20000,
};

static bool is_served(const struct raw_control *control)
{
    return !(control->state & RAW_STOPPED) && !control->keeper.has_ended;
}

/* NULL if all are in use. */
static struct raw_look *ask(struct raw_control *control, struct raw_look_request request)
{
    for (struct raw_look *look = control->looks;
         is_served(control) && look < control->looks + RAW_LOOKS; look++) {
        if (!atomic_compare_exchange_strong(&look->state, &(uint32_t){LOOK_FREE}, LOOK_CLAIMED))
            continue;
        look->request = request;
        look->state = LOOK_ASKED;
        pool_wake_keeper(control);
        return look;
    }
    return NULL;
}

static bool await(const struct raw_control *control, struct raw_look *look, int32_t tid,
                  int patience_ms)
{
    for (uint32_t state; (state = look->state) == LOOK_ASKED || state == LOOK_BEGUN;)
        if (look->request.tid != tid || (!kernel_wait(&look->state, state, NAP_MS) &&
                                         ((patience_ms -= NAP_MS) <= 0 || !is_served(control))))
            return false;
    return look->state == LOOK_DONE && look->request.tid == tid;
}

void look_at_signal(struct raw_control *control, int32_t pid, int32_t tid, int number,
                    uint64_t context)
{
    struct raw_look *look = ask(control, (struct raw_look_request){pid, tid, number, context});
    if (look)
        await(control, look, tid, SIGNAL_PATIENCE_MS);
}

bool signal_calls_for_look(int number, bool is_fatal)
{
    return number == SIGINT || number == SIGTERM ||
           (is_fatal && (number == SIGQUIT || number == SIGHUP || number == SIGALRM ||
                         number == SIGXCPU || number == SIGABRT));
}

struct raw_look *look_at_all(struct raw_control *control)
{
    int32_t own = (int32_t)KERNEL(gettid);
    struct raw_look *look = ask(control, (struct raw_look_request){.tid = own});
    return look && await(control, look, own, READER_PATIENCE_MS) ? look : NULL;
}

void look_end(struct raw_look *look)
{
    atomic_compare_exchange_strong(&look->state, &(uint32_t){LOOK_DONE}, LOOK_READ);
    kernel_wake(&look->state);
}

bool look_await_release(struct raw_control *control, int32_t looker)
{
    for (struct raw_look *look = control->looks; look < control->looks + RAW_LOOKS; look++) {
        if (looker && look->looker == looker) {
            kernel_wait(&look->holds, true, SIGNAL_PATIENCE_MS);
            return true;
        }
    }
    return false;
}
