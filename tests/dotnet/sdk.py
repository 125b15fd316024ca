"""Finds the .NET installations to try, and compiles C# for them with no project."""
import atexit
import functools
import json
import os
import pathlib
import shutil
import subprocess
import tempfile

# Their `dotnet` commands, oldest first, with colons between.
DOTNETS = [path for path in os.environ.get("TRACETUI_DOTNETS", "").split(":") if path]
DOTNETS = [pathlib.Path(path).resolve() for path in DOTNETS or [shutil.which("dotnet")] if path]

os.environ.update(DOTNET_CLI_TELEMETRY_OPTOUT="1", DOTNET_NOLOGO="1",
                  DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE="1",
                  DOTNET_GENERATE_ASPNET_CERTIFICATE="0", DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1")


def compiler(dotnet):
    return [dotnet, max(dotnet.parent.glob("sdk/*/Roslyn/bincore/csc.dll")), "-nologo"]


def reference_directory(dotnet, framework):
    return max(dotnet.parent.glob(f"packs/Microsoft.{framework}.App.Ref/*/ref/*"))


@functools.lru_cache(maxsize=None)
def build(name, *words, framework="NETCore"):
    """Gives an assembly that the oldest SDK compiled, and that any runtime since will run."""
    directory = pathlib.Path(tempfile.mkdtemp(prefix="tracetui-dotnet-"))
    atexit.register(shutil.rmtree, directory)
    references = [f"-r:{path}" for each in {"NETCore", framework}
                  for path in reference_directory(DOTNETS[0], each).glob("*.dll")]
    subprocess.run([*compiler(DOTNETS[0]), "-unsafe", "-nullable:enable", "-debug:portable",
                    "-warnaserror", f"-out:{directory / name}.dll", *references, *words],
                   check=True)
    (directory / f"{name}.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {
        "rollForward": "LatestMajor",
        "framework": {"name": f"Microsoft.{framework}.App", "version": "8.0.0"}}}))
    return directory / f"{name}.dll"
