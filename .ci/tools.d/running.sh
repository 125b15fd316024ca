# shellcheck shell=bash
# Each release of Python and each long-lived one of Java has a layout in memory of its own, so
# tests/attach/ looks at those too that recording is not tested on. py-spy is for `make bench`.
while read -r name packages; do
    if [ ! -d "$TOOLS/$name/bin" ]; then
        micromamba create -y -q -p "$TOOLS/$name" -c conda-forge "$packages" </dev/null
    fi
done <<'END'
python-3.10 python=3.10
python-3.13 python=3.13
python-3.13t python-freethreading=3.13
python-3.14 python=3.14
java-21 openjdk=21
py-spy py-spy
END
TRACETUI_OTHER_PYTHONS=$(printf '%s:' "$TOOLS"/python-3.{10,13,13t,14}/bin/python3)
export TRACETUI_OTHER_PYTHONS TRACETUI_OTHER_JAVAS=$TOOLS/java-21/bin/java
export TRACETUI_PY_SPY=$TOOLS/py-spy/bin/py-spy
