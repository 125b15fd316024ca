#!/bin/bash
# The streams are swapped, saved, closed and opened again by name.
both() { echo "out $1"; /bin/echo "err $1" >&2; }
both swapped 3>&1 1>&2 2>&3
both piped 2>&1 | tr '[:lower:]' '[:upper:]'
exec {saved}>&1 >file
both hidden
exec >&"$saved" {saved}>&-
both closed >&-
echo named >/dev/stdout
echo numbered >/dev/fd/2
cat file - <<<here
ls /proc/self/fd
