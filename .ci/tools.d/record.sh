# shellcheck shell=bash
# The Pythons that recording is tested on: the oldest, the last before sys.monitoring, the first
# with it, a free-threaded one and the newest. The second has the peers of `make bench`.
TRACETUI_PYTHONS=
while read -r name packages; do
    if [ ! -x "$TOOLS/$name/bin/python3" ]; then
        # shellcheck disable=SC2086
        micromamba create -y -q -p "$TOOLS/$name" -c conda-forge $packages </dev/null
    fi
    TRACETUI_PYTHONS+=$TOOLS/$name/bin/python3:
done <<'END'
python-3.9 python=3.9
python-3.11 python=3.11 viztracer snoop
python-3.12 python=3.12
python-free-threaded python-freethreading
python-newest python
END
export TRACETUI_PYTHONS TRACETUI_VIZTRACER=$TOOLS/python-3.11/bin/viztracer
export TRACETUI_SNOOP_PYTHON=$TOOLS/python-3.11/bin/python3
