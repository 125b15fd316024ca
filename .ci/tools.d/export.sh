# shellcheck shell=sh
# The consumers that tests/export/consumers.py runs.

[ -x "$TOOLS/go/bin/go" ] || micromamba create -y -q -p "$TOOLS/go" -c conda-forge go-nocgo
[ -d "$TOOLS/speedscope/node_modules/speedscope" ] ||
    npm install --silent --ignore-scripts --prefix "$TOOLS/speedscope" speedscope@1.25.0

export PATH="$PATH:$TOOLS/go/bin" GOCACHE="$TOOLS/go-cache"
export TRACETUI_SPEEDSCOPE="$TOOLS/speedscope/node_modules/speedscope"

# Go compiles pprof on first use, which would take a test's time.
go tool -n pprof >/dev/null
