/* Writes more than a small pipe holds, in whatever parts it will take. */
#include "common.h"
#include <poll.h>
#include <sys/uio.h>

static char text[300000];

int main(void)
{
    for (int i = 0; i < sizeof text; i++) text[i] = i % 71 ? 'a' + i % 23 : '\n';
    fcntl(1, F_SETPIPE_SZ, 4096), fcntl(1, F_SETFL, O_NONBLOCK);
    for (size_t done = 0, turn = 0; done < sizeof text; turn++) {
        size_t left = sizeof text - done;
        struct iovec parts[] = {{text + done, left / 99}, {text + done + left / 99, left - left / 99}};
        ssize_t written = turn % 2 ? write(1, text + done, left) : writev(1, parts, 2);
        if (written < 0 && errno != EAGAIN) return 1;
        if (written < 0) poll(&(struct pollfd){1, POLLOUT}, 1, -1);
        else done += written;
    }
}
