"""What the end-to-end tests are written with. A test asks for the `rig` fixture; see rig.py."""

from .install import CHECKOUT, PROGRAMS, Install
from .processes import Child, eventually, is_running, process_cpu_seconds, suspend, suspended
from .rig import Rig, Service, about, accepts_connections, unused_port

__all__ = [
    "CHECKOUT", "PROGRAMS", "Child", "Install", "Rig", "Service", "about", "accepts_connections",
    "eventually", "is_running", "process_cpu_seconds", "suspend", "suspended", "unused_port",
]
