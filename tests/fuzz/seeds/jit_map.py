"""Writes maps in each runtime's form, and one with lines longer than a name and than a read."""

import sys
from pathlib import Path

MAPS = {
    "node": "10 20 JS:*render /app/server.js:1:1\n18 4 Builtin:ArrayMap\n",
    "java": "0x0000000000000040 0x0000000000000080 long Busy.hotLoop(int)\n",
    "dotnet": "00000000000000A0 1F void [app] Shop::Pay()[Optimized]\r\nffffffffffffffe0 1f top\n",
    "long": f"0 8 {'é' * 700}\n8 8 {'x' * 17000}\n4 8 after\n",
}

for name, text in MAPS.items():
    (Path(sys.argv[1]) / name).write_bytes(text.encode())
