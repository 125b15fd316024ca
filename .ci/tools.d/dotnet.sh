# shellcheck shell=bash
# The oldest .NET that recording supports, and the newest. ASP.NET Core's package asks for one patch
# of the runtime, but runs on any later one.
TRACETUI_DOTNETS=
while read -r name version; do
    if [ ! -d "$TOOLS/$name/lib/dotnet/shared/Microsoft.AspNetCore.App" ]; then
        micromamba create -y -q -p "$TOOLS/$name" -c conda-forge "dotnet-sdk$version" </dev/null
        major=$(basename "$TOOLS/$name"/lib/dotnet/shared/Microsoft.NETCore.App/*)
        micromamba install -y -q -p "$TOOLS/$name" -c conda-forge --no-deps \
            "dotnet-aspnetcore=${major%%.*}" </dev/null
    fi
    TRACETUI_DOTNETS+=$TOOLS/$name/lib/dotnet/dotnet:
done <<'END'
dotnet-8 =8
dotnet-newest
END
export TRACETUI_DOTNETS
