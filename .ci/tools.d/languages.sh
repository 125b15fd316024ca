# shellcheck shell=sh
# The newest Node.js and Java, and the oldest Go, whose stacks are tested as well as the system's.

[ -x "$TOOLS/node-newest/bin/node" ] || micromamba create -y -q -p "$TOOLS/node-newest" -c conda-forge nodejs
[ -x "$TOOLS/java-newest/bin/java" ] || micromamba create -y -q -p "$TOOLS/java-newest" -c conda-forge openjdk
[ -x "$TOOLS/go-1.18/bin/go" ] || micromamba create -y -q -p "$TOOLS/go-1.18" -c conda-forge go-nocgo=1.18
export TRACETUI_NODES="$TOOLS/node-newest/bin/node" TRACETUI_JAVAS="$TOOLS/java-newest/bin/java"
export TRACETUI_GOS="$TOOLS/go-1.18/bin/go"
