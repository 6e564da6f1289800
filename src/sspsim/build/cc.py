"""`sspsim cc`: builds a static guest binary that includes ssp_isa, and any software design."""

import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sspsim import paths, spelling, storage
from sspsim.build import guest_cache, software, toolchain
from sspsim.build.toolchain import Language
from sspsim.config import runtimes
from sspsim.native import BadInput

USAGE = "sspsim cc FILE... [-o BINARY] [--design SOFTWARE] [compiler flags]"

_LANGUAGES: dict[str, Language] = {
    ".c": "c", ".s": "c", ".S": "c",
    ".cc": "c++", ".cpp": "c++", ".cxx": "c++", ".c++": "c++", ".C": "c++",
}  # fmt: skip
_FLAGS_WITH_A_VALUE = {
    "-o", "-I", "-D", "-U", "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-MF",
    "-MT", "-MQ", "--param", "-Xassembler", "-Xclang", "-mllvm", "-target", "-B", "-x",
    "-l", "-L", "-T", "-u", "-z", "-Xlinker",
}  # fmt: skip
_LINKER_FLAGS = ("-l", "-L", "-T", "-u", "-z", "-Xlinker", "-Wl,", "-static", "-fuse-ld")
_FLAGS_THAT_SKIP_LINKING = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"}
# Flags with which a build system queries a compiler, without an input file.
_QUERY_FLAGS = ("--version", "-v", "-dump", "-print-", "--print-", "-Wl,-v", "-Wl,--version")
# The processor that the binary is for is the simulated one, whatever the host's is.
_NATIVE = {
    "-march=native": ["-march=x86-64-v3", "-maes", "-mpclmul", "-mclflushopt", "-mclwb", "-mrtm"],
    "-mtune=native": ["-mtune=generic"],
}


@dataclass
class _Command:
    """A command line, split by which step needs each word."""

    sources: dict[str, Language] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)  # for compiling and linking alike
    linker_inputs: list[str] = field(default_factory=list)  # objects and libraries, in order
    output: str | None = None
    has_input: bool = False


def build(words: Sequence[str]) -> None:
    """The user's flags follow the defaults, so they win. Compilers print their own messages."""
    design, words = _take_design([flag for word in words for flag in _NATIVE.get(word, [word])])
    links = not _FLAGS_THAT_SKIP_LINKING.intersection(words)
    command = _parse(words, links)
    driver: Language = "c++" if "c++" in command.sources.values() else "c"
    if not command.has_input and any(word.startswith(_QUERY_FLAGS) for word in words):
        _call(driver, words)
        return
    if not command.has_input:
        raise BadInput(f"name at least one source file, as in: {USAGE}")
    output = Path(command.output or "a.out")
    if output.resolve() in {Path(source).resolve() for source in command.sources if source != "-"}:
        raise BadInput(f"-o {output} would overwrite a source file; choose another name")
    if storage.is_heap_image(output):
        raise BadInput(f"-o {output} would overwrite a heap image; choose another name")
    if not links:
        _compile(driver, words)
        return

    inputs = command.linker_inputs
    support = software.runtime_inputs(design) if design else software.library_inputs(inputs)
    if inputs and driver == "c" and software.archive("stdc++"):
        support += ["-lstdc++", "-lm"]  # the objects may be C++'s; if not, these add nothing
    units = [
        (language, [*_flags_for(language, command.flags), source])
        for source, language in command.sources.items()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        objects = [f"{scratch}/{number}.o" for number in range(len(units))]
        for (language, unit), file in zip(units, objects, strict=True):
            _compile(language, [*unit, "-c", "-o", file])
        if message := toolchain.missing_compiler("c"):
            raise BadInput(message)
        # The runtime is C, and the user's dialect, macros and warnings are not meant for it.
        debugging = [flag for flag in command.flags if flag.startswith("-g")]
        objects += guest_cache.objects(sorted(paths.RUNTIME.glob("*.c")), debugging)
        flags = [*toolchain.GUEST_LINK_FLAGS, *_flags_for(driver, command.flags)]
        _call(driver, [*flags, *objects, *inputs, *support, "-o", str(output)])


def _take_design(words: Sequence[str]) -> tuple[str | None, list[str]]:
    """Replaces --design with the flags that a program for a software design is compiled with."""
    design, rest = None, []
    remaining = iter(words)
    for word in remaining:
        flag, equals, value = word.partition("=")
        if flag != "--design":
            rest.append(word)
            continue
        typed = value if equals else next(remaining, "")
        design = spelling.choose("software design", typed, runtimes.declared())
    return design, rest + (software.program_flags(design) if design else [])


def _parse(words: Sequence[str], links: bool) -> _Command:
    command = _Command()
    forced: str | None = None  # by -x
    remaining = iter(words)
    for word in remaining:
        group = [word]
        if word in _FLAGS_WITH_A_VALUE:
            group.append(next(remaining, ""))
            if not group[1]:
                raise BadInput(f"{word} needs a value after it")
        if word.startswith("-o"):
            command.output = "".join(group).removeprefix("-o")
        elif word.startswith("-x") and not links:
            forced = "".join(group).removeprefix("-x")
        elif word.startswith("-x"):
            raise BadInput(
                "-x works only with -c; to link, name each file .c or .cc to choose its language"
            )
        elif word.startswith(_LINKER_FLAGS):
            command.linker_inputs += group
        elif not links and (word == "-" or (forced and not word.startswith("-"))):
            command.sources[word] = "c++" if forced and "c++" in forced else "c"
            command.has_input = True
        elif word.startswith("-"):
            command.flags += group
        else:
            _add_file(command, word)
            command.has_input = True
    return command


def _add_file(command: _Command, name: str) -> None:
    file = Path(name)
    if not file.is_file():
        raise BadInput(f"there is no file {name!r}")
    if file.suffix in _LANGUAGES:
        command.sources[name] = _LANGUAGES[file.suffix]
    elif file.suffix in (".o", ".a"):
        command.linker_inputs.append(name)
    else:
        raise BadInput(f"{name!r} is of no known kind; use {', '.join(_LANGUAGES)}, .o or .a")


def _flags_for(language: Language, flags: list[str]) -> list[str]:
    """Without the other language's -std, which clang refuses."""
    return [
        flag
        for flag in flags
        if not flag.startswith("-std=") or ("++" in flag) == (language == "c++")
    ]


def _compile(language: Language, words: Sequence[str]) -> None:
    standard = ["-std=gnu++17"] if language == "c++" else []
    _call(language, [*toolchain.GUEST_COMPILE_FLAGS, *standard, *words, f"-I{paths.RUNTIME}"])


def _call(language: Language, words: Sequence[str]) -> None:
    if message := toolchain.missing_compiler(language):
        raise BadInput(message)
    if subprocess.run([*toolchain.compiler(language), *words], check=False).returncode != 0:
        raise BadInput(
            toolchain.guest_build_problem(language)
            or "the build failed; see the compiler's message"
        )
