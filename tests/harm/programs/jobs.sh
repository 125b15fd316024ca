#!/bin/bash
# Jobs, pipelines and the statuses that they leave.
set -m
(exit 3) &
wait $!
echo "waited $?"
set +m
yes | head -2
echo "${PIPESTATUS[*]}"
coproc cat
echo there >&"${COPROC[1]}"
read -r line <&"${COPROC[0]}"
echo "$line $(seq "$(seq 2 2)")"
diff <(seq 3) <(seq 2 4)
exec echo replaced
