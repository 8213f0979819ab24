/* How `brief` is to look on one terminal. */
#pragma once
#include "results/render/lineup.h"

/* With all of it 0, the text is that of the file. */
typedef struct {
	bool colour;
	/* The terminal's width. */
	int columns;
	/* In seconds, for every time. */
	double time_unit;
	/* Of the rows, where there are too many variants to give each a paragraph. */
	LineupOrder order;
	/* The run's directory, to say where its report is. */
	const char *location;
} BriefStyle;
