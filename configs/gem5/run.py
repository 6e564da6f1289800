"""Runs a guest under one of sspsim's designs. Give this script to a gem5 with the extension:

    gem5.opt configs/gem5/run.py --design ssp --num-cpus 4 BINARY [ARGUMENT...]

The hardware's stats are in gem5's stats.txt, under system.ssp.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import m5
from m5 import objects
from sspsim_gem5 import Unusable, memories, settings, simulate, simulation, versions
from sspsim_gem5 import system as systems


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--design", default="ssp", help="a name from 'sspsim list designs' (default: ssp)")
    add("--cpu-type", choices=["o3", "timing"], help="the same as --set gem5.cpu=...")
    add("--mem-type", choices=["dramsim3", "builtin"], help="the same as --set gem5.memory=...")
    add("--num-cpus", type=int, metavar="N", help="the same as --set cpu.cores=N")
    add("--config", metavar="FILE|NAME", help="an sspsim config")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="override a parameter")
    add("--plugin", action="append", default=[], metavar="PATH", help="add a design of your own")
    add("--machine", metavar="FILE", help="the output of 'sspsim gem5-config', for all the above")
    add("--image", default="", metavar="FILE", help="a heap to load and recover, and to save")
    add("--keep-image", action="store_true", help="only read the image")
    add("--crash-at", type=int, default=0, metavar="N", help="cut power at the Nth NVRAM write")
    add("--env", action="append", default=[], metavar="KEY=VALUE", help="for the guest")
    add("--input", default="cin", metavar="FILE", help="the guest's stdin")
    add("--output", default="cout", metavar="FILE", help="the guest's stdout")
    add("--errout", default="cerr", metavar="FILE", help="the guest's stderr")
    add("--stock", action="store_true", help="leave the hardware out: the heap is plain DRAM")
    add("--report", default=os.devnull, metavar="FILE", help="for progress and outcome, as JSON")
    add("--save-as", default="", metavar="FILE", help="for sspsim: write the image here instead")
    add("--inputs", type=int, default=-1, metavar="FD", help="for sspsim: hears what is read")
    add("--probe", action="store_true", help="say what this gem5 was built with, and exit")
    add("command", nargs=argparse.REMAINDER, metavar="BINARY [ARGUMENT...]")
    options = parser.parse_args()
    if not options.probe and not (options.command and Path(options.command[0]).is_file()):
        parser.error("name a static x86-64 binary, after the options")
    if options.crash_at < 0:
        parser.error("--crash-at counts writes from 1")
    return options


def load_machine(options: argparse.Namespace) -> settings.Machine:
    flags = {
        "gem5.cpu": options.cpu_type,
        "gem5.memory": options.mem_type,
        "cpu.cores": options.num_cpus,
    }
    chosen = dict(setting.partition("=")[::2] for setting in options.set)
    chosen.update({key: value for key, value in flags.items() if value is not None})
    if options.machine is None:
        return settings.resolve(options.config, chosen, options.plugin)
    if chosen or options.config or options.plugin:
        raise Unusable("--machine is the whole machine; give the other settings to gem5-config")
    machine: settings.Machine = json.loads(Path(options.machine).read_text(encoding="utf-8"))
    return machine


def describe(system: Any, machine: settings.Machine) -> dict[str, Any]:
    """Which gem5 this is, and how this run's machine differs from its config."""
    return {
        "version": versions.version(),
        "sources": system.ssp.sources(),
        "memory": memories.model(machine),
        "notes": [*settings.build_warnings(), *machine["notes"]],
    }


def main() -> int:
    options = parse()
    if options.probe:
        build = {"problem": settings.build_problem(), "warnings": settings.build_warnings()}
        print("sspsim-probe", json.dumps(build))
        return 0

    machine = load_machine(options)
    streams = {name: getattr(options, name) for name in ("input", "output", "errout")}
    binary, *arguments = options.command
    command = [Path(binary).name, *arguments]
    process = objects.Process(executable=binary, cmd=command, env=options.env, **streams)
    system = systems.build(machine, process)
    if not options.stock:
        systems.add_design(
            system,
            machine,
            options.design,
            image=options.image,
            save_image=not options.keep_image,
            crash_at=options.crash_at,
        )
        system.ssp.save_as = options.save_as
        system.workload.inputs = options.inputs
    objects.Root(full_system=False, system=system)
    m5.instantiate()

    with Path(options.report).open("w", encoding="utf-8") as file:

        def report(**event: object) -> None:
            print(json.dumps(event), file=file, flush=True)

        started = time.process_time()
        if options.stock:
            event = m5.simulate()
            if event.getCause() != simulation.GUEST_EXITED:
                simulation.fail(f"gem5 stopped early: {event.getCause()}")
            outcome = simulation.Outcome(event.getCode(), False)
        else:
            report(gem5=(description := describe(system, machine)))
            for note in description["notes"]:
                m5.util.inform(note)
            outcome = simulate(system, lambda counts: report(progress=counts))
            report(read=(read := [*machine.get("translated", []), *system.ssp.keysRead()]))
            for key in sorted(set(machine["untranslated"]) - set(read)):
                m5.util.warn(f"{key} has no effect: the run never read it")
        report(
            cpu_seconds=time.process_time() - started,
            instructions=sum(cpu.totalInsts() for cpu in system.cpu),
            **outcome._asdict(),
        )
    return outcome.exit_status


if __name__ == "__m5_main__":
    try:
        sys.exit(main())
    except Unusable as error:
        print(error, file=sys.stderr)
        sys.exit(2)
