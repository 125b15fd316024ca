# shellcheck shell=sh
# The newest Ruby, which recording is tested on as well as the system's.

[ -x "$TOOLS/ruby-newest/bin/ruby" ] || micromamba create -y -q -p "$TOOLS/ruby-newest" -c conda-forge ruby
export TRACETUI_RUBIES="$TOOLS/ruby-newest/bin/ruby"
