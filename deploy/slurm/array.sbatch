#!/bin/bash
# A job array with no scheduler: each task does its share of the input, into one folder.
#   sbatch --array=0-31 deploy/slurm/array.sbatch CORPUS OUT [OPTIONS]
#   sbatch --array=0-31 deploy/slurm/array.sbatch annotate TEXT OUT --task srl [OPTIONS]
#   amortilp report OUT
# Submit it with amortilp on PATH, and with AMORTILP_CACHE set if there is a Redis to share.
# To resume, submit it again from the same folder: whole, or some indexes, such as --array=5,9.
#SBATCH --job-name=amortilp
#SBATCH --array=0-31
#SBATCH --cpus-per-task=4
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
# SIGTERM a minute before the time is up, so that the task stops cleanly.
#SBATCH --signal=B:TERM@60
set -euo pipefail

command=solve
if [[ ${1:-} == solve || ${1:-} == annotate ]]; then
    command=$1
    shift
fi

# Slurm tells a task only about the array that it is in. So a whole array, which counts from 0 or
# from 1, leaves its size beside its logs, for the indexes that are submitted again.
note=amortilp-$(printf '%s\n' "${@:1:2}" | cksum | cut -d ' ' -f 1).shares
size=$SLURM_ARRAY_TASK_COUNT first=$SLURM_ARRAY_TASK_MIN last=$SLURM_ARRAY_TASK_MAX
if [[ -n ${SHARES:-} ]]; then
    shares=$SHARES
elif ((first <= 1 && size > 1 && last - first + 1 == size)); then
    shares=$size
    { echo "$shares" >"$note.$SLURM_ARRAY_TASK_ID" && mv "$note.$SLURM_ARRAY_TASK_ID" "$note"; } || true
elif [[ -f $note ]]; then
    shares=$(<"$note")
else
    echo "This is not a whole array, and none was submitted from $PWD with these paths." \
        "Say how many shares there are in all, as in: SHARES=32 sbatch --array=$SLURM_ARRAY_TASK_ID ..." >&2
    exit 2
fi
exec amortilp "$command" "$@" --workers "${SLURM_CPUS_PER_TASK:-1}" \
    --shard "$SLURM_ARRAY_TASK_ID/$shares"
