#!/bin/bash
# Traps run once each, and the shell dies of the signal that it no longer traps.
trap 'echo usr1' USR1
trap 'echo "error $?"' ERR
trap '' HUP
kill -USR1 $$
kill -HUP $$
false
bash -c 'trap -p; kill -HUP $$; echo still ignored'
kill -TERM $$
