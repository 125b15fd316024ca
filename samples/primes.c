/* Two threads count primes, and print as they go.
 *
 *     cc -g -finstrument-functions -pthread samples/primes.c -o primes
 *     tracetui record --open ./primes
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    BLOCK = 5000,
    BLOCKS = 8
};

static bool is_prime(int number)
{
    for (int divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return number > 1;
}

static void report_gap(int after, int next)
{
    printf("\033[33mno prime between %d and %d\033[0m\n", after, next);
}

static int count_block(int first)
{
    int count = 0, last = 0;
    for (int number = first; number < first + BLOCK; number++) {
        if (!is_prime(number))
            continue;
        if (last && number - last >= 60)
            report_gap(last, number);
        last = number;
        count++;
    }
    return count;
}

static void *count_blocks(void *first_block)
{
    for (int block = *(int *)first_block; block < BLOCKS; block += 2)
        printf("%d primes from %d\n", count_block(block * BLOCK), block * BLOCK);
    return NULL;
}

int main(void)
{
    int even = 0, odd = 1;
    pthread_t helper;
    if (pthread_create(&helper, NULL, count_blocks, &odd))
        return 1;
    count_blocks(&even);
    pthread_join(helper, NULL);
    return 0;
}
