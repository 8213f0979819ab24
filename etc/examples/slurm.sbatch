#!/bin/sh
# Runs a spec once on each node, inside the CPUs that Slurm grants, and merges the profiles.
# Submit it from a directory that the nodes share:
#   sbatch slurm.sbatch slurm.ini
#SBATCH --job-name=perfmnt
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=30
set -eu

spec=${1:-slurm.ini}
runs=perfmnt-$SLURM_JOB_ID
mkdir "$runs"

# shellcheck disable=SC2016 # each node expands its own name
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --cpu-bind=cores \
	sh -c 'exec perfmnt run "$1" -o "$2/$SLURMD_NODENAME"' sh "$spec" "$runs"

perfmnt flame --title "Job $SLURM_JOB_ID" "$runs"/*/iterations/*/profile/all.folded >"$runs/all.svg"
