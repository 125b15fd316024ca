/* Asks the system for one thing of each kind. It is run in an empty directory. */
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

void read_settings(void)
{
    fopen("./settings//missing.conf", "r");
}

void use_files(void)
{
    char room[256];
    struct stat status;
    mkdir("sub", 0755);
    int sub = open("sub", O_RDONLY | O_DIRECTORY);
    close(openat(sub, "made", O_WRONLY | O_CREAT | O_TRUNC, 0644));
    fstat(sub, &status);
    renameat(sub, "made", AT_FDCWD, "moved");
    chmod("moved", 0640);
    symlink("moved", "pointer");
    readlink("pointer", room, sizeof room);
    chdir("sub");
    stat("../moved", &status);
    access("absent", W_OK);
    syscall(SYS_openat, AT_FDCWD, "by_number", O_RDONLY);
    closedir(opendir(".."));
    chdir("..");
    unlink("moved");
    rmdir("sub");
}

static struct sockaddr_in place = {AF_INET};

static int connect_here(int flags)
{
    int client = socket(AF_INET, SOCK_STREAM | flags, 0);
    connect(client, (void *)&place, sizeof place);
    return client;
}

void connect_and_ask(void)
{
    int client = connect_here(SOCK_NONBLOCK), error;
    poll(&(struct pollfd){client, POLLOUT}, 1, -1);
    getsockopt(client, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    printf("told %d\n", error);
    close(client);
}

void connect_and_read(void)
{
    int client = connect_here(SOCK_NONBLOCK);
    poll(&(struct pollfd){client, POLLOUT}, 1, -1);
    read(client, &(char){0}, 1);
    close(client);
}

void use_sockets(void)
{
    int server = socket(AF_INET, SOCK_STREAM, 0);
    place.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    bind(server, (void *)&place, sizeof place);
    getsockname(server, (void *)&place, &(socklen_t){sizeof place});
    bind(socket(AF_INET, SOCK_STREAM, 0), (void *)&place, sizeof place);
    close(connect_here(0));
    connect_and_ask();
    connect_and_read();
    listen(server, 5);
    close(connect_here(0));
    connect_and_ask();
    connect_and_read();
    connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&(struct sockaddr_un){AF_UNIX, "no.sock"},
            sizeof(struct sockaddr_un));
}

void use_children(void)
{
    int status;
    pid_t child = fork();
    if (!child) {
        execlp("sh", "sh", "-c", "exit 3", NULL);
        _exit(1);
    }
    waitpid(child, &status, 0);
    if (!(child = fork()))
        for (;;)
            pause();
    kill(child, SIGKILL);
    waitid(P_PID, child, &(siginfo_t){0}, WEXITED);
    posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", "--password", "hunter2", NULL},
                 environ);
    waitpid(child, &status, 0);
}

static void *idle(void *nothing)
{
    return nothing;
}

/* With a second thread, the C library takes other ways to the kernel. */
int main(int count, char **words)
{
    pthread_t thread;
    if (count > 1 && !pthread_create(&thread, NULL, idle, NULL))
        pthread_join(thread, NULL);
    read_settings();
    use_files();
    use_sockets();
    use_children();
}
