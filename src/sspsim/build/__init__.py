"""Finds and compiles what a run needs: guest programs, software designs and plug-ins."""
