"""Programs that we did not write run unmodified, and print what they do natively."""

import os
import subprocess
from random import Random

import pytest

from locations import GUESTS
from machines import installed
from sspsim import RunFailed

OTHERS = GUESTS / "others"


@pytest.fixture
def as_native(simulate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def as_native(program, *words, env=None, least=1):
        native = subprocess.run(
            [program, *words], env=env or {}, capture_output=True, text=True, check=True
        )
        assert len(native.stdout.splitlines()) >= least
        result = simulate(program, arguments=words, env=env)
        assert result.output == native.stdout
        return result

    return as_native


def test_python(as_native, tmp_path):
    (tmp_path / "data").write_text("to be\n")
    script = (
        "import _json, _thread, math, posix\n"  # _json is a shared library
        "done = _thread.allocate_lock(); done.acquire()\n"
        "_thread.start_new_thread(done.release, ()); done.acquire()\n"
        "print(_json.encode_basestring(open('data').read()), math.gamma(5.5), 3**200)\n"
        "print(posix.listdir(), posix.getcwd(), posix.environ[b'WORD'])"
    )
    as_native(installed("python3"), "-S", "-c", script, env={"WORD": "a=b c"}, least=2)


def test_perl(as_native):
    script = (
        "use List::Util 'sum'; $SIG{ALRM} = sub { print qq(rang\\n) }; kill ALRM => $$;"
        'my %seen; $seen{$_}++ for "to be or not to be" =~ /\\w+/g;'
        'printf "%s %.15g\\n", join(",", map "$_=$seen{$_}", sort keys %seen), sqrt sum 1 .. 99'
    )
    as_native(installed("perl"), "-e", script, least=2)


def test_sort_and_that_a_dynamic_program_is_deterministic(as_native, tmp_path):
    random = Random(1)
    (tmp_path / "numbers").write_text("".join(f"{random.gauss(0, 1e9)}\n" for _ in range(150)))
    first, second = (as_native(installed("sort"), "-g", "numbers", least=150) for _ in range(2))
    assert first.stats | {"host_seconds": 0} == second.stats | {"host_seconds": 0}


def test_sqlite_keeps_a_write_ahead_log_in_nvram(simulate, tmp_path):
    sqlite, image = installed("sqlite3"), tmp_path / "heap.img"
    fill = (
        "pragma journal_mode=wal; create table t(n, text);"
        "with recursive c(n) as (select 1 union all select n + 1 from c where n < 200)"
        "insert into t select n, printf('%.20c', 'x') from c; update t set n = n * n where n % 2;"
    )
    for sql in (fill, "select count(*), sum(n), avg(n) from t; pragma integrity_check;"):
        words = ["-init", "/dev/null", "-batch"]
        native = subprocess.check_output([sqlite, *words, tmp_path / "db", sql], text=True)
        result = simulate(sqlite, arguments=[*words, "/pmem/db", sql], image=image)
        assert result.output == native
        assert (result.stats["nvram_writes.data"] > 200) == (sql == fill)
    assert native.endswith("ok\n")


def test_threads_in_go(as_native, tmp_path):
    cache = {"GOCACHE": os.environ.get("GOCACHE", str(tmp_path / "cache")), "CGO_ENABLED": "0"}
    command = [installed("go"), "build", "-o", "guest", OTHERS / "workers.go"]
    subprocess.run(command, env=os.environ | cache, check=True)
    assert as_native(tmp_path / "guest", least=2).stats["os.signals"] >= 2


def test_threads_in_rust(as_native, tmp_path):
    command = [installed("rustc"), "--edition=2021", "-o", "guest", OTHERS / "workers.rs"]
    subprocess.run(command, check=True)
    as_native(tmp_path / "guest", least=2)


@pytest.mark.parametrize("threads", [3, 6])
def test_openmp_takes_its_thread_count_from_the_environment(as_native, tmp_path, threads):
    subprocess.run([installed("gcc"), "-fopenmp", OTHERS / "workers.c", "-o", "guest"], check=True)
    env = {"OMP_NUM_THREADS": str(threads), "GOMP_SPINCOUNT": "100"}
    assert as_native(tmp_path / "guest", env=env).output.startswith(f"{threads} threads")


def test_a_library_is_found_beside_the_program_and_a_fault_in_it_is_named(simulate, tmp_path):
    def gcc(source, *flags):
        command = [installed("gcc"), "-xc", "-", *flags]
        subprocess.run(command, input=source, text=True, cwd=tmp_path, check=True)

    gcc("int peek(int* at) { return *at; }", "-shared", "-fPIC", "-o", "libpeek.so")
    gcc(
        "#include <dlfcn.h>\n#include <stdio.h>\nint peek(int*);\n"
        "int main(int count, char** words) {\n"
        '  double (*cosine)(double) = dlsym(dlopen("libm.so.6", RTLD_NOW), "cos");\n'
        '  printf("%.3f %d\\n", cosine(1), peek(count > 1 ? 0 : &count));\n}',
        *("-L.", "-lpeek", "-ldl", "-Wl,-rpath,$ORIGIN", "-o", "guest"),
    )
    assert simulate(tmp_path / "guest").output == "0.540 1\n"
    with pytest.raises(RunFailed, match=r"read of 0x0, at 0x\w+ \(libpeek.so\+0x\w+\) from main"):
        simulate(tmp_path / "guest", arguments=["fault"])
