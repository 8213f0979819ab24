/* A run's results in the formats that other tools read. */
#pragma once
#include "results/render/lineup.h"

typedef struct {
	const RunData *data;
	/* With a NULL after the last. Each variant gets a row for each. */
	const char *const *metrics;
	/* For the tables that people read. A @time_unit is in seconds, and 0 picks one. */
	LineupOrder order;
	double time_unit;
	/*
	 * Those tables have hyperfine's columns alone, of which the last is relative to @reference,
	 * or else to the best. Otherwise they have the parameters, and the change from the
	 * baseline.
	 */
	bool like_hyperfine;
	const VariantData *reference;
} ExportRequest;

typedef struct {
	const char *name;
	void (*render)(const ExportRequest *request, GString *out);
} ExportFormat;

/* The last row has no name. */
extern const ExportFormat export_formats[];

/* NULL, with the choices, if there is none. */
const ExportFormat *export_format_find(const char *name, GError **error);
