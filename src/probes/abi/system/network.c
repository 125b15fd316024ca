/* The system calls that name a socket's address. */
#include "probes/abi/system/calls.h"

#include <arpa/inet.h>
#include <errno.h>
#include <sys/un.h>

int socket_borrow(const struct system_source *source, int descriptor)
{
    if (!source->tid)
        return descriptor;
    long process = KERNEL(pidfd_open, source->pid);
    long borrowed = KERNEL(pidfd_getfd, process, descriptor);
    KERNEL(close, process);
    return (int)borrowed;
}

void socket_return(const struct system_source *source, int borrowed)
{
    if (source->tid)
        KERNEL(close, borrowed);
}

static void add_local(struct system_draft *draft, struct phrase *phrase, struct text name)
{
    if (name.size && !*name.data) {
        phrase_add(phrase, TEXT("@"));
        name = text_after(name, 1);
        draft_add_name(draft, phrase, (struct text){name.data, strnlen(name.data, name.size)});
    } else {
        draft_add_path(draft, phrase, AT_FDCWD,
                       (struct text){name.data, strnlen(name.data, name.size)});
    }
}

bool draft_add_address(struct system_draft *draft, struct phrase *phrase,
                       const struct sockaddr *address, size_t size, bool has_port)
{
    const struct sockaddr_in *four = (const void *)address;
    const struct sockaddr_in6 *six = (const void *)address;
    char text[INET6_ADDRSTRLEN];
    int family = size < sizeof address->sa_family ? AF_UNSPEC : address->sa_family;
    bool is_six = family == AF_INET6 && size >= offsetof(struct sockaddr_in6, sin6_scope_id);
    if (family == AF_UNIX)
        add_local(draft, phrase,
                  text_after((struct text){(const char *)address, size},
                             offsetof(struct sockaddr_un, sun_path)));
    if (!is_six && (family != AF_INET || size < sizeof *four))
        return family == AF_UNIX;
    phrase_add(phrase, is_six && has_port ? TEXT("[") : NO_TEXT);
    phrase_add(phrase,
               text_of(inet_ntop(family, is_six ? (const void *)&six->sin6_addr : &four->sin_addr,
                                 text, sizeof text)));
    if (has_port)
        phrase_add_number(phrase, is_six ? "]:" : ":", ntohs(four->sin_port));
    return true;
}

/* Adds the socket's own address, after some text. */
static void add_own_address(struct system_draft *draft, struct phrase *phrase, int socket,
                            struct text before)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    if (KERNEL(getsockname, socket, &address, &size))
        return;
    phrase_add(phrase, before);
    draft_add_address(draft, phrase, (struct sockaddr *)&address, size, true);
}

/* The sockets that ask the kernel itself, such as those of netlink, are left out. */
bool describe_address(struct system_draft *draft, const kernel_request request, long result)
{
    const struct system_source *source = draft->source;
    struct sockaddr_storage address;
    size_t size = (socklen_t)request[3] < sizeof address ? (socklen_t)request[3] : sizeof address;
    draft->kind = SYSTEM_NETWORK;
    draft->operation = request[0] == SYS_bind ? "bind" : "connect";
    size = source->fetch(source, &address, (uintptr_t)request[2], size);
    if (result == -EISCONN ||
        !draft_add_address(draft, &draft->target, (struct sockaddr *)&address, size, true))
        return false;
    int type = 0, socket = socket_borrow(source, (int)request[1]);
    KERNEL(getsockopt, socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    phrase_add(&draft->detail, type == SOCK_DGRAM ? TEXT("datagram") : NO_TEXT);
    if (request[0] == SYS_bind && !result && address.ss_family != AF_UNIX &&
        !((struct sockaddr_in *)&address)->sin_port)
        add_own_address(draft, &draft->detail, socket,
                        draft->detail.size ? TEXT(", as ") : TEXT("as "));
    socket_return(source, socket);
    return true;
}

bool describe_listen(struct system_draft *draft, const kernel_request request, long result)
{
    int socket = socket_borrow(draft->source, (int)request[1]);
    (void)result;
    draft->kind = SYSTEM_NETWORK;
    draft->operation = "listen";
    add_own_address(draft, &draft->target, socket, NO_TEXT);
    socket_return(draft->source, socket);
    phrase_add_number(&draft->detail, "backlog ", (int)request[2]);
    return true;
}
