#!/bin/sh
# Counts words, and trips over a file that is not there. words.strace was made from it with:
#   strace -f -ttt -T -s 200 -e trace='!%memory' -o words.strace sh words.sh
printf '\033[1mcounting words\033[0m\n'
printf '%s\n' tea jam tea scone tea jam | sort | uniq -c
for percent in 0 50 100; do
    printf '\rchecking %3d%%' $percent >&2
    sleep 0.01
done
echo >&2
cat /etc/teapot.conf || printf '\033[33musing the default settings\033[0m\n'
