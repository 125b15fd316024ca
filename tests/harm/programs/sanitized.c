/* Free of faults, so that a sanitizer has nothing to say. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}

__attribute__((noinline)) int say(const char *text)
{
    return printf("%s\n", text);
}

static void *run(void *unused)
{
    for (int i = 0; i < 500; i++)
        say("from a thread");
    return unused;
}

int main(int count, char **words)
{
    pthread_t threads[4];
    if (count > 1)
        return !say(words[1]);
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, run, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    fflush(stdout);
    return execl(words[0], words[0], "again", NULL);
}
