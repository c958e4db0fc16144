"""Shows that reading an environment takes linear time: four times the text takes at most about four times as long.

python benchmarks/environment_scaling.py
"""

import time

from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.types.issues import Issue

SIZE = 250_000
FILLERS = [
    *(
        " ",
        "`",
        "7",
        "-",
        "\n",
        "7.1.",
        "7.1 ",
        "rocm",
        "rocm-",
        "rocm 7.1 ",
        "rocm version ",
        "<!--",
        "- [ ] ",
        "not ",
    ),
    *("gfx1100 ", "gfx1100\n", "RX 9070 XT (gfx1200) ", "ubuntu ", "linux ", "kernel ", "torch ", "hip_", "rocm/"),
    *("HSA_XNACK=1 ", "works on rocm 6.4 ", "7.13.0a20260514 ", "Name: gfx1030\nMarketing Name: MI210\n", "# a\nb\n"),
    *("miopen pytorch docker windows mi300x rx 6600 gfx942 rocm 7.1 kernel 6.8 fails, ", "regression ", "之前"),
]


def seconds(filler: str, size: int) -> float:
    issue = Issue("text", body=filler * (size // len(filler)))
    started = time.process_time()
    read_environment(assemble(issue))
    return time.process_time() - started


def main() -> None:
    for filler in FILLERS:
        seconds(filler, 1000)  # compiles the patterns
        small, large = seconds(filler, SIZE // 4), seconds(filler, SIZE)
        print(f"{filler[:30]!r:36} {large * 1000:6.0f} ms  {large / small:4.1f} times that of a quarter")


if __name__ == "__main__":
    main()
