/* The settings that decide how a run's samples are judged. `info` keeps them for a stored run. */
#pragma once
#include "results/model/limit.h"
#include "results/tables/pairs.h"

/* The share of a suite that a run has. All 0 for a whole one. */
typedef struct {
	/* K, from 1, and N. */
	unsigned number, count;
	/* Of the whole suite: how many comparisons it has, and a hash of its variants' names. */
	unsigned comparisons, suite;
} Shard;

/* Its texts are interned. */
typedef struct {
	const char *primary;
	/* A ratio within this fraction of 1 is no difference. */
	double precision;
	/* The variants ran in rounds, and not one after the other. */
	bool interleaved;
	/* Those of a measured round ran at the same time. */
	bool duet;
	/* Owned. May be NULL. */
	char **higher_is_better;
	/* As in the spec. Each may be NULL. */
	const char *compare_by, *baseline;
	/* Of Limit. */
	GArray *limits;
	/* The run stops once its gate is decided, so intervals must hold under repeated looks. */
	bool sequential;
	Shard shard;
} Criteria;

/* Sets K and N from "K/N". */
bool shard_parse(Shard *shard, const char *text, GError **error);

/* With the spec's defaults. */
void criteria_init(Criteria *criteria);
void criteria_clear(Criteria *criteria);
void criteria_write(const Criteria *criteria, Pairs *info);
/* What @info lacks stays as it is. False if the gate or the shard cannot be read. */
bool criteria_read(Criteria *criteria, const Pairs *info);
