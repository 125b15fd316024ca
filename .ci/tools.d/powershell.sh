# shellcheck shell=bash
# The newest PowerShell.
if [ ! -x "$TOOLS/powershell/bin/pwsh" ]; then
    micromamba create -y -q -p "$TOOLS/powershell" -c conda-forge powershell </dev/null
fi
export TRACETUI_PWSH=$TOOLS/powershell/bin/pwsh
