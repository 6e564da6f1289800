"""sspsim's hardware for gem5 scripts. It runs in gem5's own Python, with nothing to install.

attach(board, "ssp")    # then Simulator(board=board).run()
attach(system, "ssp")   # then m5.instantiate() and simulate(system)
"""

from .attach import attach
from .settings import Unusable, resolve
from .simulation import Outcome, finish, simulate

__all__ = ["Outcome", "Unusable", "attach", "finish", "resolve", "simulate"]
