#!/usr/bin/env python3
"""Rewrites a program's LLVM bitcode, from standard input to output, so that Oclgrind can track uninitialised values.

That check takes a shuffle's lane 11 for undefined, and crashes on a lane that is undefined. It also knows only the
instructions that the front end writes, so the code is made quicker by passes that bring in no others.
"""

import re
import subprocess
import sys
from itertools import count

PASSES = "always-inline,function(sroa,early-cse,sccp,simplifycfg,loop-unroll<O1>,sroa,early-cse,adce,simplifycfg)"
SHUFFLE = re.compile(
    r"(?P<name>%\S+) = shufflevector (?P<type><(?P<size>\d+) x (?P<element>\w+)>) (?P<first>.+?), (?P=type) "
    r"(?P<second>.+?), <\d+ x i32> <(?P<mask>[^>]*(?:undef|\b11\b)[^>]*)>.*"
)
numbers = count()


def lane_by_lane(shuffle: re.Match[str]) -> str:
    lanes = re.findall(r"i32 (\w+)", shuffle["mask"])
    element, result, lines = shuffle["element"], "undef", []
    vector = f"<{len(lanes)} x {element}>"
    for place, lane in enumerate(lanes):
        if lane != "undef":
            side, index = divmod(int(lane), int(shuffle["size"]))
            taken = f"%lane.{next(numbers)}"
            lines.append(
                f"{taken} = extractelement {shuffle['type']} {shuffle[('first', 'second')[side]]}, i32 {index}"
            )
            lines.append(f"{taken}.in = insertelement {vector} {result}, {element} {taken}, i32 {place}")
            result = f"{taken}.in"
    return "\n".join([*lines, f"{shuffle['name']} = bitcast {vector} {result} to {vector}"])


def main(opt: str) -> None:
    text = subprocess.check_output(
        [opt, "-S", "-enable-noalias-to-md-conversion=false", f"-passes={PASSES}"], text=True
    )
    subprocess.run([opt, "-f"], input=SHUFFLE.sub(lane_by_lane, text), text=True, check=True)


if __name__ == "__main__":
    main(sys.argv[1])
