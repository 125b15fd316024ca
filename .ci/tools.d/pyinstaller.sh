# shellcheck shell=sh
# A Python that has PyInstaller, whose bundles are recorded.

[ -x "$TOOLS/pyinstaller/bin/pyinstaller" ] || micromamba create -y -q -p "$TOOLS/pyinstaller" -c conda-forge python=3.12 pyinstaller
export TRACETUI_PYINSTALLER="$TOOLS/pyinstaller/bin/python3"
