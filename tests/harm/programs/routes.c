/* Each of the C library's ways to the console, from a function whose name is in what it prints.
 * Some work only on a pipe, some on a socket and some on a file. */
#include <aio.h>
#include <err.h>
#include <errno.h>
#include <error.h>
#include <execinfo.h>
#include <fcntl.h>
#include <fmtmsg.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <syslog.h>
#include <unistd.h>

ssize_t __write(int descriptor, const void *bytes, size_t size);

#define LINE strcat(strcpy((char[64]){0}, __func__), "\n")
#define SIZE sizeof __func__
#define PARTS (struct iovec[]){{(char *)__func__, SIZE - 1}, {"\n", 1}}
#define MESSAGE {.msg_iov = PARTS, .msg_iovlen = 2}
/* For the calls that would leave a file's position behind. */
#define AT_END(call) ((call), lseek(1, 0, SEEK_END))
#define END lseek(1, 0, SEEK_END)
#define PIPED(call) \
    int ends[2]; \
    pipe(ends), write(ends[1], LINE, SIZE), (call), close(ends[0]), close(ends[1])
#define FILED(call) \
    int file = fileno(tmpfile()); \
    pwrite(file, LINE, SIZE, 0), (call), close(file)
#define STREAM(opening) \
    FILE *file = opening; \
    if (file) \
    fputs(LINE, file), fclose(file), END

void by_alias(void) { __write(1, LINE, SIZE); }
void by_pwrite(void) { AT_END(pwrite(1, LINE, SIZE, END)); }
void by_pwritev(void) { AT_END(pwritev64(1, PARTS, 2, END)); }
void by_pwritev2(void) {
#if __GLIBC_PREREQ(2, 26)
    pwritev2(1, PARTS, 2, -1, 0);
#endif
}
void by_vmsplice(void) { vmsplice(1, PARTS, 2, 0); }
void by_splice(void) { PIPED(splice(ends[0], NULL, 1, NULL, 99, 0)); }
void by_tee(void) { PIPED(tee(ends[0], 1, 99, 0)); }
void by_sendfile(void) { FILED(sendfile(1, file, NULL, 99)); }
void by_send(void) { send(1, LINE, SIZE, 0); }
void by_sendto_a_copy(void) { sendto(dup(1), LINE, SIZE, 0, NULL, 0); }
void by_sendmsg(void) { sendmsg(1, &(struct msghdr)MESSAGE, 0); }
void by_sendmmsg(void) { sendmmsg(1, (struct mmsghdr[]){{MESSAGE}, {MESSAGE}}, 2, 0); }
void by_number(void) { syscall(SYS_write, 1, LINE, SIZE), syscall(SYS_writev, 2, PARTS, 2); }
void by_number_copied(void) { FILED(syscall(SYS_sendfile, 1, file, &(off_t){0}, 99)); }
void by_dprintf(void) { dprintf(2, "%s\n", __func__); }
void by_herror(void) { h_errno = HOST_NOT_FOUND, herror(__func__); }
void by_psiginfo(void) { psiginfo(&(siginfo_t){.si_signo = SIGINT}, __func__); }
void by_psignal(void) { psignal(SIGINT, __func__); }
void by_perror(void) { errno = ENOENT, perror(__func__); }
void by_warn(void) { warnx("%s", __func__); }
void by_error(void) { error(0, 0, "%s", __func__); }
void by_fmtmsg(void) { fmtmsg(MM_PRINT, "a:b", MM_INFO, __func__, NULL, NULL); }
void by_getopt(void) { getopt(2, (char *[]){(char *)__func__, "-x", NULL}, ""); }
void by_uncancellable(void) { STREAM(fopen("/dev/stdout", "ac")); }
void by_descriptor_path(void) { STREAM(fopen("/dev/fd/1", "a")); }
void by_reopening(void) { STREAM(freopen("/dev/stdout", "a", tmpfile())); }
void bad_addresses(void) {
    if (pwritev(1, (void *)8, 1, 0) >= 0 || sendmsg(1, (void *)8, 0) >= 0 ||
        sendmmsg(1, (void *)8, 1, 0) >= 0 || syscall(SYS_write, 1, 8, 8) >= 0)
        _exit(1);
}

/* With no descriptor to spare, syslog cannot reach the system's log. */
void by_syslog(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, limit.rlim_max});
    openlog("routes", LOG_PERROR, LOG_USER);
    syslog(LOG_DEBUG, "%s", __func__);
    setrlimit(RLIMIT_NOFILE, &limit);
}

void asynchronous(void)
{
    struct aiocb request = {.aio_fildes = 1, .aio_buf = LINE, .aio_nbytes = SIZE};
    request.aio_offset = END < 0 ? 0 : END;
    request.aio_lio_opcode = LIO_WRITE;
    AT_END(lio_listio(LIO_WAIT, (struct aiocb *[]){&request}, 1, NULL));
}

int main(void)
{
    by_alias(), by_pwrite(), by_pwritev(), by_pwritev2(), by_vmsplice(), by_splice(), by_tee();
    by_sendfile(), by_send(), by_sendto_a_copy(), by_sendmsg(), by_sendmmsg(), by_number();
    by_number_copied(), by_dprintf(), by_herror(), by_psiginfo(), by_psignal(), by_perror();
    by_warn(), by_error(), by_fmtmsg(), by_getopt(), by_uncancellable(), by_descriptor_path();
    by_reopening(), bad_addresses(), by_syslog(), asynchronous();
    backtrace_symbols_fd((void *[]){(void *)16}, 1, 2);
}
