/* The time that a server's threads spend on requests. */
#pragma once
#include "results/why/charges.h"

typedef struct {
	/* While the requests were made. */
	TimeSpan load;
	/* A moment after that, when all had been answered. */
	uint64_t rest_ns;
	/* No request took longer. NEVER if that is not known. */
	uint64_t longest_ns;
} LoadWindow;

/* Charges the time of every thread during the load, less the time for which it had no work. */
void requests_charge(const Timeline *timeline, const LoadWindow *window, Charges *charges);
