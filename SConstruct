"""Builds the engine module, the workloads and the C++ unit tests.

Targets: `engine` and `workloads`; `inplace`, which copies the module into src/sspsim; `unit`; and
`compile-commands`, for clang-tidy and editors. `build=DIR` moves the output from build/.
"""

import importlib.util
import os
import runpy
import sysconfig
import tomllib
from pathlib import Path

import pybind11
from SCons.Action import Action
from SCons.Script import ARGUMENTS, Alias, Decider, Default, DefaultEnvironment, Environment, Exit

BUILD = Path(ARGUMENTS.get("build", "build"))
WARNINGS = ["-Wall", "-Wextra"]
toolchain = runpy.run_path("src/sspsim/build/toolchain.py")


def require(obstacle):
    if obstacle:
        print(f"sspsim: error: {obstacle}")
        Exit(2)


def wheel_folder(package):
    return Path(importlib.util.find_spec(package).origin).parent


def objects(builder, sources, folder, **overrides):
    return [
        builder(str(BUILD / folder / source.with_suffix(".o")), str(source), **overrides)
        for source in sorted(sources)
    ]


def objects_by_folder(builder, root, **overrides):
    """Compiles each folder as one file, which takes half the time. So two of its files cannot use
    one name, even in unnamed namespaces. Those that users add a file to are left out of that."""
    folders = {}
    for source in sorted(Path(root).rglob("*.cc")):
        (alone,) = objects(builder, [source], "host", **overrides)  # compile-commands lists these
        folders.setdefault(source.parent, {})[source] = alone
    made = []
    for folder, sources in folders.items():
        if len(sources) == 1 or folder.name in ("replacement", "prefetch", "devices"):
            made += sources.values()
            continue
        whole = BUILD / "folders" / f"{folder}.cc"
        text = "".join(f'#include "{source.relative_to("src")}"\n' for source in sources)
        if not whole.exists() or whole.read_text(encoding="utf-8") != text:
            whole.parent.mkdir(parents=True, exist_ok=True)
            whole.write_text(text, encoding="utf-8")
        made.append(builder(str(whole), SHCXXCOMSTR=f"compiling {folder}", **overrides))
    return made


def system_includes(*folders):
    """Flags that keep other projects' headers out of the warnings and the dependency scan."""
    return [flag for folder in folders for flag in ("-isystem", str(folder))]


def symlink(target, source, env):
    Path(target[0].abspath).symlink_to(source[0].abspath)


require(toolchain["missing_compiler"]("c++"))
require(toolchain["guest_build_problem"]("c"))
PYTHON_HEADERS = Path(sysconfig.get_path("include"))
if not (PYTHON_HEADERS / "Python.h").exists():
    require("Python.h was not found; install Python's headers (python3-dev or python3-devel)")

DefaultEnvironment(tools=[])
Decider("content-timestamp")
base = Environment(
    tools=["gcc", "g++", "gnulink", "install", "compilation_db"],
    ENV=dict(os.environ),
    CC=toolchain["compiler"]("c"),
    CXX=toolchain["compiler"]("c++"),
)
BUILD.mkdir(parents=True, exist_ok=True)
base.SConsignFile(str(BUILD.resolve() / "sconsign"))
if not ARGUMENTS.get("verbose"):
    base.Replace(
        CCCOMSTR="compiling $SOURCE",
        CXXCOMSTR="compiling $SOURCE",
        SHCXXCOMSTR="compiling $SOURCE",
        LINKCOMSTR="linking $TARGET",
        SHLINKCOMSTR="linking $TARGET",
        INSTALLSTR="copying $TARGET",
    )

# The engine module.
capstone = wheel_folder("capstone")
host = base.Clone(
    CXXFLAGS=["-std=c++17", "-O2", "-fvisibility=hidden", *WARNINGS],
    CPPPATH=["#src", "#ssp_isa", "#runtimes"],
    CPPFLAGS=system_includes(capstone / "include"),
    LIBPATH=[str(BUILD / "lib")],
    LINKFLAGS=["-pthread", "-Wl,--exclude-libs,ALL", "-Wl,-Bsymbolic"],
)
# The wheel's file is not named after its soname, which is what the unit tests' loader looks for.
libcapstone = host.Command(
    str(BUILD / "lib/libcapstone.so.5"),
    str(capstone / "lib/libcapstone.so"),
    Action(symlink, "linking $TARGET"),
)
host["LIBS"] = [libcapstone, "m", "dl"]

# Designs register through static objects, which a linker would drop from an archive.
# Plug-ins link against src/persist, so its symbols alone are exported.
exported = ["-fvisibility=default", "-fvisibility-inlines-hidden", "-fno-semantic-interposition"]
simulator = objects_by_folder(
    host.SharedObject, "src/persist", CXXFLAGS=host["CXXFLAGS"] + exported
) + objects_by_folder(host.SharedObject, "src/engine")
bindings = objects(
    host.SharedObject,
    [Path("src/sspsim/bindings.cc")],
    "host",
    CPPFLAGS=host["CPPFLAGS"] + system_includes(pybind11.get_include(), PYTHON_HEADERS),
)
module = host.SharedLibrary(
    str(BUILD / "_engine"),
    bindings + simulator,
    SHLIBPREFIX="",
    SHLIBSUFFIX=sysconfig.get_config_var("EXT_SUFFIX"),
)
Alias("engine", module)
Alias("inplace", host.Install("src/sspsim", module))

# The unit tests. They are run once and compiled often, so they are not optimised.
cases = objects(
    host.Object,
    Path("tests/unit").rglob("*.cc"),
    "host",
    CXXFLAGS=host["CXXFLAGS"] + ["-O0"],
    CPPPATH=host["CPPPATH"] + ["#tests/unit"],
)
unit = host.Program(
    str(BUILD / "unit_tests"), cases + simulator, RPATH=[host.Literal(r"\$$ORIGIN/lib")]
)
Alias("unit", unit)

# The workloads.
guest = base.Clone(
    CFLAGS=toolchain["GUEST_COMPILE_FLAGS"] + WARNINGS,
    CPPPATH=["#ssp_isa"],
    LINKFLAGS=toolchain["GUEST_LINK_FLAGS"],
    LIBS=["m"],
)
workloads = runpy.run_path("workloads/sources.py")
try:
    programs = workloads["programs"]()
except FileNotFoundError as error:
    require(error)
support = objects(guest.Object, [*workloads["harness"](), *Path("ssp_isa").glob("*.c")], "guest")
catalogue = tomllib.loads(Path("workloads/workloads.toml").read_text(encoding="utf-8"))
# One that links a library is built when it is first needed, for the design that it runs under.
for program in sorted({entry["program"] for entry in catalogue.values() if "library" not in entry}):
    own = objects(guest.Object, programs[program], "guest")
    Alias("workloads", guest.Program(str(BUILD / "workloads" / program), own + support))

Alias(
    "compile-commands",
    base.CompilationDatabase(
        str(BUILD / "compile_commands.json"), COMPILATIONDB_COMSTR="writing $TARGET"
    ),
)
Default("inplace", "workloads")
