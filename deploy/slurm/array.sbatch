#!/bin/bash
# A job array with no scheduler: each task solves its share of the corpus into one folder.
#   sbatch --array=0-31 deploy/slurm/array.sbatch CORPUS OUT [OPTIONS OF SOLVE]
#   amortilp report OUT
# Submit it with amortilp on PATH, and with AMORTILP_CACHE set if there is a Redis to share.
# To resume, submit the whole array again: finished parts are kept.
#SBATCH --job-name=amortilp
#SBATCH --array=0-31
#SBATCH --cpus-per-task=4
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
# SIGTERM a minute before the time is up, so that the task stops cleanly.
#SBATCH --signal=B:TERM@60
set -euo pipefail

count=$SLURM_ARRAY_TASK_COUNT
if ((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1 != count)); then
    echo "The array has gaps: submit a plain range, such as --array=0-31" >&2
    exit 2
fi
exec amortilp solve "$@" --workers "${SLURM_CPUS_PER_TASK:-1}" \
    --shard "$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN))/$count"
