#!/usr/bin/env bash
# crowding.sh BENCHMARK_APP [ITS ARGUMENTS]: times a model alone, and then in two processes that each want all the cores.
# It fails if either keeps less than 40% of its speed.
set -euo pipefail

rate() { "$@" -d CPU -hint latency | awk '/ Throughput:/ { print $(NF - 1) }'; }

alone=$(rate "$@")
{ rate "$@" & rate "$@" && wait; } | awk -v alone="$alone" '
  { printf "Beside another, a process keeps %.0f%% of its %.1f FPS\n", 100 * $1 / alone, alone; kept += $1 >= 0.4 * alone }
  END { exit kept != 2 }'
