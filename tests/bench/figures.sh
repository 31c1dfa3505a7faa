# shellcheck shell=bash
# Collects figures as JSON lines in $results, and sums them up.
results=${results:?}
: >"$results"

# record WORKLOAD COMMAND... keeps the line that the command prints.
record() {
    local workload=$1
    shift
    "$@" | jq -c --arg workload "$workload" '. + {$workload}' | tee -a "$results" >&2
}

# Prints each figure's median and range.
summarise() {
    jq -rs '
        [.[] | . as $row
            | {"jobs/s": .jobsPerSec, "p50 ms": .exitP50Ms, "p99 ms": .exitP99Ms, ms,
               "µs": .worst_us, "peak MiB": .peakMiB}
            | to_entries[] | select(.value) | {workload: $row.workload, unit: .key, peer: $row.peer, value}]
        | group_by([.workload, .unit, .peer])[]
        | (map(.value) | sort) as $values
        | "\(.[0].workload) | \(.[0].unit) | \(.[0].peer) | \($values[$values | length / 2 | floor])"
          + " | \($values[0]) to \($values[-1])"' "$results"
}
