#!/bin/sh
# Runs one shard of a suite in each task of an array that counts from 1.
# Submit it from a directory that the nodes share:
#   sbatch --wait --array=1-4 slurm-array.sbatch suite.ini
#   perfmnt compare perfmnt-JOB/*
#SBATCH --job-name=perfmnt
#SBATCH --exclusive
#SBATCH --time=30
set -eu

runs=perfmnt-$SLURM_ARRAY_JOB_ID
mkdir -p "$runs"
exec perfmnt run "$1" --set "shard=$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_MAX" \
	-o "$runs/$SLURM_ARRAY_TASK_ID"
