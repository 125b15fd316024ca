/* What a descriptor leads to: a file, a peer, or the process at the other end of a pipe. No file is
 * touched, since its file system may be what hangs. */
#include "attach/waits.h"

#include <arpa/inet.h>
#include <poll.h>
#include <stdio.h>
#include <sys/un.h>
#include <unistd.h>

union address {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
    struct sockaddr_un local;
};

struct ends {
    union address own, peer;
    pid_t peer_process;
};

static void index_pipes_of(struct waits *waits, pid_t pid, id_list *descriptors)
{
    struct buffer *link = &waits->file;
    proc_descriptors(descriptors, pid);
    for (size_t i = 0; i < descriptors->count; i++) {
        char path[64];
        struct stat status;
        link->size = 0;
        snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, descriptors->items[i]);
        if (!proc_link(link, pid, "fd/%d", descriptors->items[i]) ||
            !text_starts(buffer_text(link), TEXT("pipe:")) || lstat(path, &status))
            continue;
        buffer_add_char(link, status.st_mode & S_IWUSR ? 'w' : 'r');
        uint32_t id = intern_add(&waits->pipes, buffer_text(link));
        if (id > waits->pipe_ends.count)
            *ARRAY_ADD(waits->pipe_ends) = (struct pipe_end){.pid = pid};
        struct pipe_end *end = &waits->pipe_ends.items[id - 1];
        end->is_shared |= end->pid != pid;
        if (end->pid == waits->target->pid)
            end->pid = pid;
    }
}

static void index_pipes(struct waits *waits)
{
    id_list processes = {0}, descriptors = {0};
    proc_processes(&processes);
    for (size_t i = 0; i < processes.count; i++)
        if (processes.items[i] != getpid() && processes.items[i] != getppid())
            index_pipes_of(waits, processes.items[i], &descriptors);
    free(processes.items);
    free(descriptors.items);
    waits->has_pipes = true;
}

static pid_t add_other_end(struct waits *waits, size_t start, int need)
{
    if (!waits->has_pipes)
        index_pipes(waits);
    buffer_set(&waits->file, text_after(buffer_text(&waits->text), start));
    buffer_add_char(&waits->file, need == POLLIN ? 'w' : 'r');
    uint32_t id = intern_find(&waits->pipes, buffer_text(&waits->file));
    if (!id)
        return 0;
    const struct pipe_end *end = &waits->pipe_ends.items[id - 1];
    if (end->pid == waits->target->pid && !end->is_shared)
        return buffer_add(&waits->text, TEXT(" of its own")), 0;
    buffer_add(&waits->text, need == POLLIN ? TEXT(" from process ") : TEXT(" to process "));
    pid_t holder = waits_add_process(waits, end->pid);
    if (end->is_shared)
        buffer_add(&waits->text, TEXT(" and others"));
    return end->is_shared ? 0 : holder;
}

static bool ask_socket(pid_t pid, int descriptor, struct ends *ends)
{
    int socket = proc_borrow(pid, descriptor);
    if (socket < 0)
        return false;
    struct ucred peer = {0};
    getsockname(socket, &ends->own.any, &(socklen_t){sizeof ends->own});
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    bool is_known = !getpeername(socket, &ends->peer.any, &(socklen_t){sizeof ends->peer}) ||
                    ends->own.any.sa_family == AF_UNIX;
    ends->peer_process = peer.pid != pid ? peer.pid : 0;
    close(socket);
    return is_known;
}

/* As in 0100007F:1F90, where each word of the address is in the machine's order. */
static void parse_address(const char *text, union address *address)
{
    uint32_t words[4] = {0};
    size_t count = MIN(strcspn(text, ":") / 8, COUNT_OF(words));
    for (size_t i = 0; i < count * 8; i++)
        words[i / 8] = words[i / 8] << 4 | (uint32_t)hex_digit(text[i]);
    uint16_t port = htons((uint16_t)strtoul(text + count * 8 + !!text[count * 8], NULL, 16));
    if (count == 1) {
        address->four = (struct sockaddr_in){AF_INET, port, {*words}, {0}};
    } else {
        address->six = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = port};
        memcpy(&address->six.sin6_addr, words, sizeof words);
    }
}

/* For an older kernel, and for a connection that is still being made. */
static void look_up_socket(struct waits *waits, const char *inode, struct ends *ends)
{
    static const char *const tables[] = {"tcp", "tcp6", "udp", "udp6"};
    char own[48], peer[48], found[24], *rest;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        proc_read(&waits->file, waits->target->live_tid, "net/%s", tables[i]);
        for (char *line = strtok_r(waits->file.data, "\n", &rest); line;
             line = strtok_r(NULL, "\n", &rest)) {
            if (strstr(line, inode) &&
                sscanf(line, "%*s %47s %47s %*s %*s %*s %*s %*s %*s %23s", own, peer, found) == 3 &&
                !strcmp(found, inode)) {
                parse_address(own, &ends->own);
                parse_address(peer, &ends->peer);
                return;
            }
        }
    }
}

static bool add_address(struct buffer *text, const char *before, const union address *address)
{
    char host[INET6_ADDRSTRLEN];
    const char *path = address->local.sun_path;
    int family = address->any.sa_family;
    if (family == AF_UNIX && (path[0] || path[1]))
        buffer_printf(text, "%s%s%.*s", before, *path ? "" : "@",
                      (int)sizeof address->local.sun_path - !*path, path + !*path);
    else if (family == AF_INET && address->four.sin_port)
        buffer_printf(text, "%s%s:%d", before,
                      inet_ntop(family, &address->four.sin_addr, host, sizeof host),
                      ntohs(address->four.sin_port));
    else if (family == AF_INET6 && address->six.sin6_port)
        buffer_printf(text, "%s[%s]:%d", before,
                      inet_ntop(family, &address->six.sin6_addr, host, sizeof host),
                      ntohs(address->six.sin6_port));
    else
        return false;
    return true;
}

static void describe_socket(struct waits *waits, int descriptor, size_t start)
{
    struct ends ends = {0};
    char inode[24] = "";
    sscanf(buffer_string(&waits->text) + start, "socket:[%23[0-9]", inode);
    if (!ask_socket(waits->target->pid, descriptor, &ends) && waits->is_thorough)
        look_up_socket(waits, inode, &ends);
    waits->text.size = start;
    if (!add_address(&waits->text, "a socket to ", &ends.peer) &&
        !add_address(&waits->text, "a socket on ", &ends.own))
        buffer_printf(&waits->text, "socket:[%s]", inode);
    if (ends.peer_process) {
        buffer_add(&waits->text, TEXT(" of process "));
        waits_add_process(waits, ends.peer_process);
    }
}

pid_t waits_add_descriptor(struct waits *waits, int descriptor, int need)
{
    size_t start = waits->text.size;
    if (!proc_link(&waits->text, waits->target->live_tid, "fd/%d", descriptor))
        buffer_printf(&waits->text, "descriptor %d", descriptor);
    struct text link = text_after(buffer_text(&waits->text), start);
    if (text_starts(link, TEXT("socket:")))
        describe_socket(waits, descriptor, start);
    else if (text_starts(link, TEXT("pipe:")) && need && waits->is_thorough)
        return add_other_end(waits, start, need);
    return 0;
}
